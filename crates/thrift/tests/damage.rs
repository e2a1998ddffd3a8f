//! Messages with any of their bytes changed are refused, or read as something that survives another round trip.

use proptest::prelude::*;
use proptest::sample::Index;
use skep_thrift::cli::ExecuteRequest;
use skep_thrift::hbase::{Puts, Rows};
use skep_thrift::metastore::{FieldSchema, SkewedInfo, StorageDescriptor, Table};
use skep_thrift::{EncodedList, Message, Value};

/// Small bytes are types and lengths, so they are the likeliest to lead a reader astray.
fn changes() -> impl Strategy<Value = Vec<(Index, u8)>> {
    prop::collection::vec((any::<Index>(), prop_oneof![0..16_u8, any::<u8>()]), 1..5)
}

fn check<T: Value>(argument: &impl Value, changes: &[(Index, u8)]) {
    let read = |bytes: &[u8]| Message::parse(bytes)?.field::<T>(1).map(|found| Message::call("f", 1, &found));
    let mut bytes = Message::call("f", 1, argument);
    assert_eq!(read(&bytes).unwrap(), bytes);
    changes.iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = *byte);
    if let Ok(again) = read(&bytes) {
        assert_eq!(read(&again).unwrap(), again);
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(5000))]

    #[test]
    fn a_statement(changes in changes()) {
        let overlay = Some([("key".into(), "value".into())].into_iter().collect());
        check::<ExecuteRequest>(&ExecuteRequest { statement: "é".into(), overlay, ..Default::default() }, &changes);
    }

    #[test]
    fn a_table(changes in changes()) {
        let (columns, value) = (vec![FieldSchema::default(); 2], vec!["v".to_owned()]);
        let skew = SkewedInfo { columns: value.clone(), values: vec![value.clone()], locations: [(value, "l".into())].into() };
        let storage = Some(StorageDescriptor { columns, skew: Some(skew), ..Default::default() });
        check::<Table>(&Table { storage, id: Some(1), ..Default::default() }, &changes);
    }

    #[test]
    fn rows_of_hbase(changes in changes()) {
        let mut puts = Puts::default();
        puts.start(b"key");
        puts.cell(b"f", |out| out.push(b'q'), |out| out.extend(b"value"));
        puts.end(Some(7), None);
        check::<Rows>(&EncodedList::from(puts), &changes);
    }
}
