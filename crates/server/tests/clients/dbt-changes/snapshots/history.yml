snapshots:
  - name: by_check
    relation: ref('current_items')
    config:
      strategy: check
      check_cols: [price]
      hard_deletes: invalidate
      unique_key: id
      file_format: orc
      tbl_properties: {transactional: 'true'}
  - name: by_timestamp
    relation: ref('current_items')
    config:
      strategy: timestamp
      updated_at: changed
      unique_key: id
      file_format: orc
      tbl_properties: {transactional: 'true'}
