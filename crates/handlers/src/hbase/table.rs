//! One table of HBase: its definition, and the ways to its rows.

use arrow::array::RecordBatch;
use async_trait::async_trait;
use futures::StreamExt;
use futures::stream::BoxStream;
use itertools::Itertools;
use skep_error::{Error, Result};
use skep_thrift::hbase::{Durability, Family, TableDescriptor};

use super::decode::Decoder;
use super::divide::divide;
use super::encode::Writer;
use super::fetch::{Cells, pages};
use super::gateway::{Connection, Gateway};
use super::keys::Keys;
use super::mapping::Mapping;
use crate::{Condition, Division, Piece, Request, RowWriter, StoreSpec, StoredTable};

/// Hive's settings for going round the region servers, to their files.
pub(super) const SNAPSHOT: &str = "hive.hbase.snapshot.name";
pub(super) const WRITES_HFILES: &str = "hive.hbase.generatehfiles";

/// The keys at which the regions of a new table start, with commas between.
const SPLIT_KEYS: &str = "skep.hbase.split.keys";

pub(super) struct HBaseTable {
    pub spec: StoreSpec,
    pub gateway: Gateway,
    pub logs_writes: bool,
}

#[async_trait]
impl StoredTable for HBaseTable {
    async fn exists(&self) -> Result<bool> {
        self.is_there(&mut self.gateway.connect().await?).await
    }

    async fn create(&self) -> Result<()> {
        let families = self.mapping()?.families().into_iter().map(|name| Family { name: name.into() }).collect();
        let descriptor = TableDescriptor { name: self.gateway.table_name(), families: Some(families) };
        let starts = self.spec.format.property(SPLIT_KEYS).unwrap_or_default().split(',').filter(|key| !key.is_empty());
        let starts = Some(starts.unique().map(Vec::<u8>::from).collect_vec()).filter(|starts| !starts.is_empty());
        self.gateway.connect().await?.run("create", "createTable", &[&descriptor, &starts]).await
    }

    async fn verify(&self) -> Result<()> {
        self.verified(&self.mapping()?).await.map(drop)
    }

    async fn delete(&self) -> Result<()> {
        let (mut connection, name) = (self.gateway.connect().await?, self.gateway.table_name());
        if connection.call("drop", "isTableEnabled", &[&name]).await? {
            connection.run("drop", "disableTable", &[&name]).await?;
        }
        connection.run("drop", "deleteTable", &[&name]).await
    }

    async fn divide(&self, condition: &Condition) -> Result<Division> {
        if self.spec.settings.get(SNAPSHOT).is_some_and(|name| !name.is_empty()) {
            return Err(Error::unsupported(format_args!("Reading the snapshot that {SNAPSHOT} names")));
        }
        let mapping = self.mapping()?;
        divide(&mut self.verified(&mapping).await?, Keys::meeting(condition, &mapping)).await
    }

    fn read(&self, piece: &Piece, request: Request) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        let Request { columns, batch_size, limit, anomalies } = request;
        let (mapping, ranges) = (self.mapping()?, serde_json::from_value(piece.0.clone()).map_err(Error::internal)?);
        let sources = columns.iter().map(|column| &mapping.columns[*column].source);
        let cells = Cells::new(sources, self.spec.format.flag("hbase.scan.cacheblock", false));
        let pages = pages(self.gateway.clone(), ranges, cells, batch_size.max(1), limit.unwrap_or(usize::MAX));
        Ok(pages
            .map(move |page| Decoder { mapping: &mapping, page: &page?, anomalies: &anomalies }.batch(&columns))
            .boxed())
    }

    fn writer(&self) -> Result<Box<dyn RowWriter>> {
        if self.spec.settings.get(WRITES_HFILES).is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            return Err(Error::unsupported(format_args!("Writing HFiles, as {WRITES_HFILES} asks,")));
        }
        let timestamp = self.spec.format.property("hbase.put.timestamp").map(|text| {
            text.parse::<i64>()
                .map_err(|_| Error::semantic(format!("hbase.put.timestamp must be a number, not '{text}'")))
        });
        Ok(Box::new(Writer {
            mapping: self.mapping()?,
            gateway: self.gateway.clone(),
            timestamp: timestamp.transpose()?.filter(|millis| *millis >= 0),
            durability: (!self.logs_writes).then_some(Durability::SKIP_WAL),
            connection: None,
            puts: Default::default(),
        }))
    }
}

impl HBaseTable {
    fn mapping(&self) -> Result<Mapping> {
        Mapping::new(&self.spec.format)
    }

    async fn is_there(&self, connection: &mut Connection) -> Result<bool> {
        connection.call("find", "tableExists", &[&self.gateway.table_name()]).await
    }

    /// A connection, once it has shown that the table has the mapping's families.
    async fn verified(&self, mapping: &Mapping) -> Result<Connection> {
        let (mut connection, name) = (self.gateway.connect().await?, &self.spec.name);
        let descriptor: TableDescriptor =
            match connection.call("find", "getTableDescriptor", &[&self.gateway.table_name()]).await {
                Ok(descriptor) => descriptor,
                Err(error) => {
                    let is_missing = self.is_there(&mut connection).await == Ok(false);
                    return Err(if is_missing {
                        Error::execution(format!("The HBase table {name} does not exist"))
                    } else {
                        error
                    });
                }
            };
        let families = descriptor.families.unwrap_or_default().into_iter().map(|family| family.name).collect_vec();
        match mapping.families().into_iter().find(|wanted| families.iter().all(|family| family != wanted)) {
            Some(missing) => Err(Error::execution(format!(
                "The column family {} is not defined in the HBase table {name}, which has {}",
                missing.escape_ascii(),
                families.iter().map(|family| family.escape_ascii()).format(", ")
            ))),
            None => Ok(connection),
        }
    }
}
