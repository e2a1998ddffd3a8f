{{ config(materialized='incremental', incremental_strategy='insert_overwrite', partition_by='day') }}
select id, price, day from stock.items
