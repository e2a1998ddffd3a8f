stock:
  target: test
  outputs:
    test:
      type: hive
      host: 127.0.0.1
      port: "{{ env_var('DBT_PORT') | as_number }}"
      schema: stock
      auth_type: ldap
      username: ann
      password: unchecked
      use_ssl: false
      use_http_transport: false
