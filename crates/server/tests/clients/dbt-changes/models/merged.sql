{{ config(materialized='incremental', incremental_strategy='merge', unique_key='id', merge_update_columns=['price', 'day'],
          file_format='orc', tbl_properties={'transactional': 'true'}) }}
select id, price, day from stock.items
