//! Reading partitions and their names.

use itertools::Itertools;
use skep_analyzer::PartitionOrder;
use skep_metastore::{PartitionList, Table, partition_name, partition_values, unescape_path_name, wire};
use skep_thrift::metastore::{
    self as thrift, Fault, FilterMode, FilterSpec, PartialSpecRequest, PartitionSpec, PartitionSpecsByExprResult,
    PartitionSpecsRequest, PartitionValuesRequest, PartitionsByExprRequest, PartitionsByExprResult,
    PartitionsByNamesRequest, Wrapped,
};
use skep_thrift::{EncodedList, Message};

use super::filter::Filter;
use super::names::{Named, name_of, named, values_in};
use super::{Failure, Handler, Result, Routed, expression, limited};

/// Which of a table's partitions a call is about.
#[derive(Clone, Copy)]
pub(super) enum Choice<'a> {
    All,
    /// The values of the leading keys, of which an empty one stands for any.
    Partial(&'a [String]),
    Filter(&'a str),
    Expression(&'a [u8]),
}

impl Choice<'_> {
    pub fn filter(self, table: &Table) -> Result<Filter> {
        match self {
            Self::All => Filter::of_values(table, &[]),
            Self::Partial(values) => Filter::of_values(table, values),
            Self::Filter(text) => Filter::on_keys(table, text),
            Self::Expression(bytes) => expression::filter(table, bytes).ok_or(Failure::UnknownMethod),
        }
    }
}

impl Handler {
    pub(super) async fn partitions(&self, call: &Message<'_>) -> Routed {
        use Choice::{All, Filter, Partial};
        routes! { call;
            GetPartition(database, table, values) => self.one((None, &database, &table), &values).await?,
            GetPartitionWithAuth(database, table, values, _, _) => self.one((None, &database, &table), &values).await?,
            GetPartitionReq(request) => Wrapped(self.one(named!(request), &request.values).await?),
            GetPartitionByName(database, table, name) => {
                let named = (None, &*database, &*table);
                self.one(named, &values_in(&*self.table(named).await?, &name)?).await?
            },

            GetPartitions(database, table, limit) => self.encoded((None, &database, &table), All, limit).await?,
            GetPartitionsWithAuth(database, table, limit, _, _) => self.encoded((None, &database, &table), All, limit).await?,
            GetPartitionsReq(request) => Wrapped(self.encoded(named!(request), All, request.limit).await?),
            GetPartitionsPs(database, table, values, limit) => {
                self.encoded((None, &database, &table), Partial(&values), limit).await?
            },
            GetPartitionsPsWithAuth(database, table, values, limit, _, _) => {
                self.encoded((None, &database, &table), Partial(&values), limit).await?
            },
            GetPartitionsPsWithAuthReq(request) => Wrapped(match request.names {
                Some(names) => self.by_names(named!(request), &names).await?,
                None => self.encoded(named!(request), partial(&request), request.limit).await?,
            }),
            GetPartitionsByFilter(database, table, text, limit) => {
                self.encoded((None, &database, &table), Filter(&text), limit).await?
            },
            GetPartitionsByFilterReq(request) => self.encoded(named!(request), Filter(&request.filter), request.limit).await?,
            GetPartitionsByExpr(request) => {
                let partitions = self.encoded(named!(request), Choice::Expression(&request.expression), request.limit).await?;
                PartitionsByExprResult { partitions, has_unknown: false }
            },
            GetPartitionsByNames(database, table, names) => self.by_names((None, &database, &table), &names).await?,
            GetPartitionsByNamesReq(request) => Wrapped(match request.with_statistics {
                Some(true) => self.with_statistics(request).await?,
                _ => self.by_names((None, &request.database, &request.table), &request.names).await?,
            }),
            GetPartitionsPspec(database, table, limit) => self.specs((None, &database, &table), All, limit).await?,
            GetPartSpecsByFilter(database, table, text, limit) => {
                self.specs((None, &database, &table), Filter(&text), limit).await?
            },
            GetPartitionsSpecByExpr(request) => {
                let (choice, limit) = (Choice::Expression(&request.expression), request.limit.map(i32::from));
                PartitionSpecsByExprResult { specs: self.specs(named!(request), choice, limit).await?, has_unknown: false }
            },
            GetPartitionsWithSpecs(request) => Wrapped(self.projected(request).await?),

            GetPartitionNames(database, table, limit) => self.names((None, &database, &table), All, limit).await?,
            FetchPartitionNamesReq(request) => self.names(named!(request), All, request.limit).await?,
            GetPartitionNamesPs(database, table, values, limit) => {
                self.names((None, &database, &table), Partial(&values), limit).await?
            },
            GetPartitionNamesPsReq(request) => Wrapped(self.names(named!(request), partial(&request), request.limit).await?),
            GetPartitionNamesReq(request) => self.ordered_names(request).await?,
            GetNumPartitionsByFilter(database, table, text) => {
                let table = self.readable((None, &database, &table)).await?;
                self.chosen_values(&table, Filter(&text)).await?.len() as i32
            },
            GetPartitionValues(request) => Wrapped(self.key_values(request).await?.into_iter().map(Wrapped).collect()),
            PartitionNameToVals(name) => partition_values(&name),
            PartitionNameToSpec(name) => {
                let pairs = name.split('/').filter_map(|part| part.split_once('='));
                pairs.map(|(key, value)| (unescape_path_name(key), unescape_path_name(value))).collect()
            },
            PartitionNameHasValidCharacters(values, throws) => match self.warehouse().partition_rules().check_values(&values) {
                Err(refusal) if throws => Err(refusal)?,
                outcome => outcome.is_ok(),
            },
        }
    }

    /// In the order of their names.
    pub(super) async fn chosen_values(&self, table: &Table, choice: Choice<'_>) -> Result<Vec<Vec<String>>> {
        let filter = choice.filter(table)?;
        let mut found = self.catalog().candidate_partitions(table, &filter.key_filters(table)).await?;
        found.retain(|values| filter.holds_for(values));
        Ok(found)
    }

    pub(super) async fn partition(&self, table: &Table, values: &[String]) -> Result<skep_metastore::Partition> {
        let found = self.catalog().list_named(table, vec![name_of(table, values)?]).await?.into_partitions().pop();
        found.ok_or_else(|| no_partition(values))
    }

    async fn one(&self, named: Named<'_>, values: &[String]) -> Result<thrift::Partition> {
        let table = self.readable(named).await?;
        Ok(wire::write_partition(&table.name, &self.partition(&table, values).await?))
    }

    async fn list(&self, table: &Table, choice: Choice<'_>, limit: Option<i32>) -> Result<PartitionList> {
        let filter = choice.filter(table)?;
        let mut list = self.catalog().list_candidates(table, &filter.key_filters(table)).await?;
        list.partitions.retain(|partition| filter.holds_for(&partition.values));
        Ok(PartitionList { partitions: limited(list.partitions, limit), ..list })
    }

    async fn encoded(&self, named: Named<'_>, choice: Choice<'_>, limit: Option<i16>) -> Result<EncodedList> {
        let table = self.readable(named).await?;
        Ok(wire::write_partition_list(&table.name, &self.list(&table, choice, limit.map(i32::from)).await?))
    }

    async fn specs(&self, named: Named<'_>, choice: Choice<'_>, limit: Option<i32>) -> Result<Vec<PartitionSpec>> {
        let table = self.readable(named).await?;
        Ok(as_specs(&table, self.list(&table, choice, limit).await?))
    }

    /// Gives every field, however few the client has asked for.
    async fn projected(&self, request: PartitionSpecsRequest) -> Result<Vec<PartitionSpec>> {
        let (table, FilterSpec { mode, filters }) = (self.readable(named!(request)).await?, request.filter);
        let list = match mode {
            Some(FilterMode::BY_NAMES) => self.list_named(&table, &filters).await?,
            Some(FilterMode::BY_VALUES) => self.list(&table, Choice::Partial(&filters), None).await?,
            _ => {
                let all = filters.iter().map(|filter| format!("({filter})")).join(" and ");
                self.list(&table, Choice::Filter(&all), None).await?
            }
        };
        Ok(as_specs(&table, list))
    }

    /// Passes over a name that no partition has.
    async fn list_named(&self, table: &Table, names: &[String]) -> Result<PartitionList> {
        let values = names.iter().filter_map(|name| values_in(table, name).ok());
        Ok(self
            .catalog()
            .list_named(table, values.map(|values| partition_name(&table.partition_keys, &values)).collect())
            .await?)
    }

    async fn by_names(&self, named: Named<'_>, names: &[String]) -> Result<EncodedList> {
        let table = self.readable(named).await?;
        Ok(wire::write_partition_list(&table.name, &self.list_named(&table, names).await?))
    }

    async fn with_statistics(&self, request: PartitionsByNamesRequest) -> Result<EncodedList> {
        let (table, mut found) = (self.readable((None, &request.database, &request.table)).await?, Vec::new());
        for partition in self.list_named(&table, &request.names).await?.into_partitions() {
            let statistics = self.statistics_message(&table, &partition.values, None, &request.engine).await?;
            found.push(thrift::Partition { statistics, ..wire::write_partition(&table.name, &partition) });
        }
        Ok(EncodedList::of(&found))
    }

    async fn names(&self, named: Named<'_>, choice: Choice<'_>, limit: Option<i16>) -> Result<Vec<String>> {
        let table = self.readable(named).await?;
        Ok(names_of(&table, limited(self.chosen_values(&table, choice).await?, limit)))
    }

    /// `SHOW PARTITIONS ... WHERE ... ORDER BY`. An order is as in `1,0:-+`, and an expression of one byte is none.
    async fn ordered_names(&self, request: PartitionsByExprRequest) -> Result<Vec<String>> {
        let table = self.readable(named!(request)).await?;
        let choice = if request.expression.len() > 1 { Choice::Expression(&request.expression) } else { Choice::All };
        let (keys, signs) = request.order.as_deref().and_then(|order| order.split_once(':')).unwrap_or_default();
        let order = keys.split(',').zip(signs.chars()).filter_map(|(key, sign)| {
            let key = key.parse().ok().filter(|key| *key < table.partition_keys.len())?;
            Some(PartitionOrder { key, descending: sign == '-' })
        });
        let order = order.collect_vec();
        let sorted = self.session().sort_partitions(&table, self.chosen_values(&table, choice).await?, &order)?;
        Ok(names_of(&table, limited(sorted, request.limit)))
    }

    async fn key_values(&self, request: PartitionValuesRequest) -> Result<Vec<Vec<String>>> {
        let table = self.readable(named!(request)).await?;
        let position =
            |key: &thrift::FieldSchema| super::filter::find_key(&table, &key.name).map(|(position, _)| position);
        let keys: Vec<_> = request.keys.iter().map(position).collect::<Result<_>>()?;
        let mut found =
            self.chosen_values(&table, Choice::Filter(request.filter.as_deref().unwrap_or_default())).await?;
        if request.ascending == Some(false) {
            found.reverse();
        }
        let rows = found.iter().map(|values| keys.iter().map(|key| values[*key].clone()).collect_vec());
        let rows = if request.distinct == Some(false) { rows.collect() } else { rows.unique().collect() };
        Ok(limited(rows, request.limit))
    }
}

fn as_specs(table: &Table, list: PartitionList) -> Vec<PartitionSpec> {
    let partitions = list.into_partitions();
    let list = Wrapped(partitions.iter().map(|partition| wire::write_partition(&table.name, partition)).collect());
    let (database, table) = (table.name.database.clone(), table.name.name.clone());
    let catalog = Some(thrift::CATALOG.into());
    vec![PartitionSpec { database, table, list: Some(list), catalog, ..PartitionSpec::default() }]
}

fn partial(request: &PartialSpecRequest) -> Choice<'_> {
    Choice::Partial(request.values.as_deref().unwrap_or_default())
}

fn names_of(table: &Table, partitions: Vec<Vec<String>>) -> Vec<String> {
    partitions.iter().map(|values| partition_name(&table.partition_keys, values)).collect()
}

pub(super) fn no_partition(values: &[String]) -> Failure {
    Failure::new(Fault::NoSuchObject, format!("partition values=[{}] not found", values.join(", ")))
}
