{# dbt-hive's own snapshots ask for Delta Lake, which no Hive has. These macros make them in HiveQL. #}
{% materialization snapshot, adapter='hive' %}
  {{ return(dbt.materialization_snapshot_default()) }}
{% endmaterialization %}

{% macro hive__snapshot_merge_sql(target, source, insert_cols) %}
  merge into {{ target }} as t using {{ source }} as s on s.dbt_scd_id = t.dbt_scd_id
  when matched and t.dbt_valid_to is null and s.dbt_change_type in ('update', 'delete')
    then update set dbt_valid_to = s.dbt_valid_to
  when not matched and s.dbt_change_type = 'insert'
    then insert ({{ insert_cols | join(', ') }}) values (s.{{ insert_cols | join(', s.') }})
{% endmacro %}

{% macro hive__get_or_create_relation(database, schema, identifier, type) %}
  {{ return(dbt.default__get_or_create_relation(none, schema, identifier, type)) }}
{% endmacro %}

{% macro build_snapshot_staging_table(strategy, sql, target_relation) %}
  {{ return(hive_build_snapshot_staging_table(strategy, sql, target_relation)) }}
{% endmacro %}

{# Hive puts the alias before each name, so dbt would take every column for new, and every row for changed. #}
{% macro hive__get_columns_in_query(select_sql) %}
  {% set names = [] %}
  {% for name in dbt.default__get_columns_in_query(select_sql) %}
    {% do names.append(name.split('.')[-1]) %}
  {% endfor %}
  {{ return(names) }}
{% endmacro %}
