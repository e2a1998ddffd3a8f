//! The notification log over HTTP and STOMP. `.ci/hcatalog` tries it with ActiveMQ and with Hive's client.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use serde_json::Value;

use super::client::Server;
use super::webhcat::{call, request, start};

/// The events of the log that `user` may see, each as its type, its table and the `keys` of its message.
fn events(server: &Server, user: &str, query: &str, keys: &[&str]) -> Vec<String> {
    let (_, body) = request(server, &format!("GET notifications?user.name={user}&follow=false&{query}"), "", "");
    let describe = |data: &str| {
        let event: Value = serde_json::from_str(data).unwrap();
        let message: Value = serde_json::from_str(event["message"].as_str().unwrap()).unwrap();
        let parts = [&event["eventType"], &event["tableName"]].into_iter().chain(keys.iter().map(|key| &message[key]));
        let parts: Vec<_> = parts.filter(|part| !part.is_null()).map(Value::to_string).collect();
        parts.join(" ").replace('"', "").replace(&format!("file:{}", server.home.path("warehouse/").display()), "")
    };
    body.lines().filter_map(|line| line.strip_prefix("data: ")).map(describe).collect()
}

#[test]
fn each_write_is_logged_with_its_files() {
    let server = start(&[]);
    server.home.query(
        "create temporary table scratch as select 1;
         create table t (a int) partitioned by (p int); insert into t values (1, 1); insert into t values (2, 1);
         insert overwrite table t partition (p = 1) values (3); truncate table t; drop table t;
         create transactional table u (a int) stored as orc; insert into u values (1); alter table u compact 'major'",
    );
    let keys = ["replace", "files", "isTruncateOp"];
    assert_eq!(
        events(&server, "ann", "after=start&table=t&table=scratch", &keys),
        [
            "CREATE_TABLE t []",
            "ADD_PARTITION t",
            "INSERT t false [t/p=1/000000_0]",
            "ALTER_PARTITION t false",
            "INSERT t false [t/p=1/000000_0_copy_1]",
            "ALTER_PARTITION t false",
            "INSERT t true [t/p=1/000000_0]",
            "ALTER_PARTITION t true",
            "DROP_TABLE t",
        ]
    );
    let inserts = events(&server, "ann", "after=start&table=u&type=insert", &keys);
    assert_eq!(inserts, ["INSERT u false [u/delta_0000001_0000001_0000/bucket_00000_0]"]);
}

#[test]
fn a_stream_follows_the_log_and_resumes() {
    let server = start(&[]);
    let mut stream = TcpStream::connect(server.address("webhcat").unwrap()).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    stream.write_all(b"GET /templeton/v1/notifications?user.name=ann HTTP/1.0\r\n\r\n").unwrap();
    let mut lines = BufReader::new(stream).lines().map(Result::unwrap);
    let mut next = |field| lines.find_map(|line| Some(line.strip_prefix(field)?.to_owned())).unwrap();
    next("id: ");
    server.home.query("create database d; drop database d");
    let id = next("id: ");
    assert_eq!(next("event: "), "CREATE_DATABASE");

    let line = "GET notifications?user.name=ann&after=start&follow=false";
    let (_, rest) = request(&server, line, &format!("Last-Event-ID: {id}\r\n"), "");
    assert_eq!(Vec::from_iter(rest.lines().filter_map(|line| line.strip_prefix("event: "))), ["DROP_DATABASE"]);
    std::thread::sleep(Duration::from_secs(1));
    server
        .home
        .run(&["-S", "--hiveconf=hive.metastore.event.db.listener.timetolive=0", "-e", "create database e"])
        .success();
    assert_eq!(call(&server, "ann", &format!("GET notifications?after={id}"), "").0, 410);
}

#[test]
fn a_table_s_events_take_select_on_it() {
    let server = start(&["hive.security.authorization.enabled=true", "hive.users.in.admin.role=boss"]);
    server
        .home
        .query("create table t (a int, b int); grant select on t to user ann; grant select (a) on t to user bob");
    let seen = |user| events(&server, user, "after=start&type=create_table", &[]);
    assert_eq!(seen("ann"), ["CREATE_TABLE t"]);
    assert_eq!([seen("bob").len(), seen("boss").len()], [0, 2]);
}

/// A broker's end of one connection.
struct Link(BufReader<TcpStream>);

impl Link {
    fn accept(listener: &TcpListener) -> Self {
        let mut link = Self(BufReader::new(listener.accept().unwrap().0));
        link.0.get_ref().set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        assert!(link.frame().starts_with("CONNECT\n"));
        link.0.get_ref().write_all(b"CONNECTED\nversion:1.2\n\n\0\n").unwrap();
        link
    }

    fn frame(&mut self) -> String {
        let mut frame = Vec::new();
        self.0.read_until(0, &mut frame).unwrap();
        String::from_utf8(frame).unwrap()
    }

    /// The type and the destination of the next message.
    fn take(&mut self, confirms: bool) -> String {
        let frame = self.frame();
        let header = |name| frame.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        if confirms {
            write!(self.0.get_ref(), "RECEIPT\nreceipt-id:{}\n\n\0", header("receipt:")).unwrap();
        }
        format!("{} {}", header("HCAT_EVENT:"), header("destination:"))
    }
}

#[test]
fn a_message_is_sent_until_it_has_a_receipt() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = start(&[&format!("skep.broker.url=stomp://{}", listener.local_addr().unwrap())]);
    server.home.query(
        "create database d; create table d.t (a int) partitioned by (p int); alter table d.t add partition (p = 1);
         alter table d.t set tblproperties ('hcat.msgbus.topic.name' = 'own,queue://q\\nx');
         alter table d.t drop partition (p = 1)",
    );
    let mut link = Link::accept(&listener);
    assert_eq!([link.take(true), link.take(false)], ["CREATE_DATABASE /topic/hcat", "CREATE_TABLE /topic/hcat.d"]);
    // Closing it with messages unread could discard the receipt.
    link.0.get_ref().shutdown(std::net::Shutdown::Write).unwrap();

    let mut link = Link::accept(&listener);
    let expected = [
        "CREATE_TABLE /topic/hcat.d",
        "ADD_PARTITION /topic/hcat.d.t",
        "ALTER_TABLE /topic/hcat.d",
        "DROP_PARTITION /topic/own_queue___q_x",
    ];
    assert_eq!(expected.map(|_| link.take(true)), expected);
}
