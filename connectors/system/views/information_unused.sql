-- The relations of information_schema that have no rows in Headgate.

CREATE VIEW information_schema.attributes WITH (oid = 13245) (
    udt_catalog name, udt_schema name, udt_name name, attribute_name name, ordinal_position int4,
    attribute_default varchar, is_nullable varchar(3), data_type varchar, character_maximum_length int4,
    character_octet_length int4, character_set_catalog name, character_set_schema name,
    character_set_name name, collation_catalog name, collation_schema name, collation_name name,
    numeric_precision int4, numeric_precision_radix int4, numeric_scale int4, datetime_precision int4,
    interval_type varchar, interval_precision int4, attribute_udt_catalog name, attribute_udt_schema name,
    attribute_udt_name name, scope_catalog name, scope_schema name, scope_name name,
    maximum_cardinality int4, dtd_identifier name, is_derived_reference_attribute varchar(3)
);

CREATE VIEW information_schema.check_constraint_routine_usage WITH (oid = 13255) (
    constraint_catalog name, constraint_schema name, constraint_name name, specific_catalog name,
    specific_schema name, specific_name name
);

CREATE VIEW information_schema.column_column_usage WITH (oid = 13275) (
    table_catalog name, table_schema name, table_name name, column_name name, dependent_column name
);

CREATE VIEW information_schema.column_domain_usage WITH (oid = 13280) (
    domain_catalog name, domain_schema name, domain_name name, table_catalog name, table_schema name,
    table_name name, column_name name
);

CREATE VIEW information_schema.column_options WITH (oid = 13503) (
    table_catalog name, table_schema name, table_name name, column_name name, option_name name,
    option_value varchar
);

CREATE VIEW information_schema.data_type_privileges WITH (oid = 13488) (
    object_catalog name, object_schema name, object_name name, object_type varchar, dtd_identifier name
);

CREATE VIEW information_schema.domain_constraints WITH (oid = 13310) (
    constraint_catalog name, constraint_schema name, constraint_name name, domain_catalog name,
    domain_schema name, domain_name name, is_deferrable varchar(3), initially_deferred varchar(3)
);

CREATE VIEW information_schema.domain_udt_usage WITH (oid = 13315) (
    udt_catalog name, udt_schema name, udt_name name, domain_catalog name, domain_schema name,
    domain_name name
);

CREATE VIEW information_schema.domains WITH (oid = 13320) (
    domain_catalog name, domain_schema name, domain_name name, data_type varchar,
    character_maximum_length int4, character_octet_length int4, character_set_catalog name,
    character_set_schema name, character_set_name name, collation_catalog name, collation_schema name,
    collation_name name, numeric_precision int4, numeric_precision_radix int4, numeric_scale int4,
    datetime_precision int4, interval_type varchar, interval_precision int4, domain_default varchar,
    udt_catalog name, udt_schema name, udt_name name, scope_catalog name, scope_schema name, scope_name name,
    maximum_cardinality int4, dtd_identifier name
);

CREATE VIEW information_schema.foreign_data_wrapper_options WITH (oid = 13511) (
    foreign_data_wrapper_catalog name, foreign_data_wrapper_name name, option_name name,
    option_value varchar
);

CREATE VIEW information_schema.foreign_data_wrappers WITH (oid = 13515) (
    foreign_data_wrapper_catalog name, foreign_data_wrapper_name name, authorization_identifier name,
    library_name varchar, foreign_data_wrapper_language varchar
);

CREATE VIEW information_schema.foreign_server_options WITH (oid = 13524) (
    foreign_server_catalog name, foreign_server_name name, option_name name, option_value varchar
);

CREATE VIEW information_schema.foreign_servers WITH (oid = 13528) (
    foreign_server_catalog name, foreign_server_name name, foreign_data_wrapper_catalog name,
    foreign_data_wrapper_name name, foreign_server_type varchar, foreign_server_version varchar,
    authorization_identifier name
);

CREATE VIEW information_schema.foreign_table_options WITH (oid = 13537) (
    foreign_table_catalog name, foreign_table_schema name, foreign_table_name name, option_name name,
    option_value varchar
);

CREATE VIEW information_schema.foreign_tables WITH (oid = 13541) (
    foreign_table_catalog name, foreign_table_schema name, foreign_table_name name,
    foreign_server_catalog name, foreign_server_name name
);

CREATE VIEW information_schema.role_udt_grants WITH (oid = 13450) (
    grantor name, grantee name, udt_catalog name, udt_schema name, udt_name name, privilege_type varchar,
    is_grantable varchar(3)
);

CREATE VIEW information_schema.routine_column_usage WITH (oid = 13348) (
    specific_catalog name, specific_schema name, specific_name name, routine_catalog name,
    routine_schema name, routine_name name, table_catalog name, table_schema name, table_name name,
    column_name name
);

CREATE VIEW information_schema.routine_routine_usage WITH (oid = 13362) (
    specific_catalog name, specific_schema name, specific_name name, routine_catalog name,
    routine_schema name, routine_name name
);

CREATE VIEW information_schema.routine_sequence_usage WITH (oid = 13367) (
    specific_catalog name, specific_schema name, specific_name name, routine_catalog name,
    routine_schema name, routine_name name, sequence_catalog name, sequence_schema name, sequence_name name
);

CREATE VIEW information_schema.routine_table_usage WITH (oid = 13372) (
    specific_catalog name, specific_schema name, specific_name name, routine_catalog name,
    routine_schema name, routine_name name, table_catalog name, table_schema name, table_name name
);

CREATE VIEW information_schema.sequences WITH (oid = 13386) (
    sequence_catalog name, sequence_schema name, sequence_name name, data_type varchar,
    numeric_precision int4, numeric_precision_radix int4, numeric_scale int4, start_value varchar,
    minimum_value varchar, maximum_value varchar, increment varchar, cycle_option varchar(3)
);

CREATE TABLE information_schema.sql_features WITH (oid = 13391) (
    feature_id varchar, feature_name varchar, sub_feature_id varchar, sub_feature_name varchar,
    is_supported varchar(3), is_verified_by varchar, comments varchar
);

CREATE TABLE information_schema.sql_implementation_info WITH (oid = 13396) (
    implementation_info_id varchar, implementation_info_name varchar, integer_value int4,
    character_value varchar, comments varchar
);

CREATE TABLE information_schema.sql_parts WITH (oid = 13401) (
    feature_id varchar, feature_name varchar, is_supported varchar(3), is_verified_by varchar,
    comments varchar
);

CREATE TABLE information_schema.sql_sizing WITH (oid = 13406) (
    sizing_id int4, sizing_name varchar, supported_value int4, comments varchar
);

CREATE VIEW information_schema.transforms WITH (oid = 13430) (
    udt_catalog name, udt_schema name, udt_name name, specific_catalog name, specific_schema name,
    specific_name name, group_name name, transform_type varchar
);

CREATE VIEW information_schema.triggered_update_columns WITH (oid = 13435) (
    trigger_catalog name, trigger_schema name, trigger_name name, event_object_catalog name,
    event_object_schema name, event_object_table name, event_object_column name
);

CREATE VIEW information_schema.triggers WITH (oid = 13440) (
    trigger_catalog name, trigger_schema name, trigger_name name, event_manipulation varchar,
    event_object_catalog name, event_object_schema name, event_object_table name, action_order int4,
    action_condition varchar, action_statement varchar, action_orientation varchar, action_timing varchar,
    action_reference_old_table name, action_reference_new_table name, action_reference_old_row name,
    action_reference_new_row name, created timestamptz
);

CREATE VIEW information_schema.udt_privileges WITH (oid = 13445) (
    grantor name, grantee name, udt_catalog name, udt_schema name, udt_name name, privilege_type varchar,
    is_grantable varchar(3)
);

CREATE VIEW information_schema.user_defined_types WITH (oid = 13463) (
    user_defined_type_catalog name, user_defined_type_schema name, user_defined_type_name name,
    user_defined_type_category varchar, is_instantiable varchar(3), is_final varchar(3),
    ordering_form varchar, ordering_category varchar, ordering_routine_catalog name,
    ordering_routine_schema name, ordering_routine_name name, reference_type varchar, data_type varchar,
    character_maximum_length int4, character_octet_length int4, character_set_catalog name,
    character_set_schema name, character_set_name name, collation_catalog name, collation_schema name,
    collation_name name, numeric_precision int4, numeric_precision_radix int4, numeric_scale int4,
    datetime_precision int4, interval_type varchar, interval_precision int4, source_dtd_identifier name,
    ref_dtd_identifier name
);

CREATE VIEW information_schema.user_mapping_options WITH (oid = 13550) (
    authorization_identifier name, foreign_server_catalog name, foreign_server_name name, option_name name,
    option_value varchar
);

CREATE VIEW information_schema.user_mappings WITH (oid = 13555) (
    authorization_identifier name, foreign_server_catalog name, foreign_server_name name
);

CREATE VIEW information_schema.view_column_usage WITH (oid = 13468) (
    view_catalog name, view_schema name, view_name name, table_catalog name, table_schema name,
    table_name name, column_name name
);
