//! The built-ins that earlier releases lack. A user of those may have created a function of the same name.

use skep_types::Release;

const SINCE_3: &str = "\
    current_authorizer current_groups datetime_legacy_hybrid_calendar isfalse isnotfalse isnottrue istrue likeall \
    likeany murmur_hash to_epoch_milli udftoboolean udftobyte udftodouble udftofloat udftointeger udftolong \
    udftoshort width_bucket";

const SINCE_4: &str = "\
    approx_distinct array_distinct array_except array_intersect array_join array_max array_min array_remove \
    array_slice array_union buildversion compute_bit_vector_fm compute_bit_vector_hll cosh current_catalog \
    current_schema deserialize is_not_distinct_from json_read mid ndv_compute_bit_vector percentile_cont \
    percentile_disc position quote sinh split_map_privs surrogate_key tanh tumbling_window typeof";

/// Whether a built-in, named in lower case, came after the release.
pub fn is_newer_than(release: Release, name: &str) -> bool {
    let lists = |names: &str| names.split(' ').any(|listed| listed == name);
    release < Release::Hive3 && lists(SINCE_3) || release < Release::Hive4 && lists(SINCE_4)
}
