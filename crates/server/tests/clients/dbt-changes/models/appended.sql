{{ config(materialized='incremental', file_format='orc') }}
select id, price, day from stock.items
{% if is_incremental() %} where day > (select max(day) from {{ this }}) {% endif %}
