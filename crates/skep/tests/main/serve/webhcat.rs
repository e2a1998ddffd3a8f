//! WebHCat's resources and jobs. Keys and statuses are those of WebHCat's source.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use super::client::{Server, eventually, exchange};
use crate::support::ENDLESS_QUERY;

pub fn start(settings: &[&str]) -> Server {
    Server::start(&[&["templeton.port=0"], settings].concat())
}

/// `line` is a method and a path under the API's root. Gives the status and the body.
pub fn request(server: &Server, line: &str, headers: &str, body: &str) -> (u16, String) {
    let (line, length) = (line.replacen(' ', " /templeton/v1/", 1), body.len());
    let request = format!("{line} HTTP/1.0\r\n{headers}Content-Length: {length}\r\n\r\n{body}");
    let reply = exchange(&server.address("webhcat").unwrap(), request.as_bytes());
    let (head, body) = reply.split_once("\r\n\r\n").unwrap();
    (head.split(' ').nth(1).unwrap().parse().unwrap(), body.into())
}

pub fn call(server: &Server, user: &str, line: &str, body: &str) -> (u16, Value) {
    let separator = if line.contains('?') { '&' } else { '?' };
    let (status, body) = request(server, &format!("{line}{separator}user.name={user}"), "", body);
    (status, serde_json::from_str(&body).unwrap())
}

fn form(pairs: &[(&str, &str)]) -> String {
    let escaped = |text: &str| text.bytes().map(|byte| format!("%{byte:02X}")).collect::<String>();
    pairs.iter().map(|(name, value)| format!("{name}={}&", escaped(value))).collect()
}

#[test]
fn objects_are_created_described_and_dropped() {
    let server = start(&[]);
    let ask = |line: &str, body: &str| call(&server, "ann", &line.replace('~', "ddl/database/d/table"), body);
    let table = json!({
        "columns": [{"name": "id", "type": "bigint", "comment": "The key"}],
        "partitionedBy": [{"name": "country", "type": "string"}],
        "clusteredBy": {"columnNames": ["id"], "sortedBy": [{"columnName": "id", "order": "DESC"}], "numberOfBuckets": 4},
        "format": {"storedAs": "textfile", "rowFormat": {"fieldsTerminatedBy": "\\t"}},
    });
    let partition = "~/t_1/partition/country='a%2Fb'";
    assert_eq!(ask("PUT ddl/database/d", ""), (200, json!({"database": "d"})));
    assert_eq!(ask("PUT ~/t_1", &table.to_string()), (200, json!({"database": "d", "table": "t_1"})));
    assert_eq!(ask("PUT ~/t_1/like/copy", "{}").1["table"], "copy");
    assert_eq!(ask("POST ~/copy", "rename=t01").1["table"], "t01");
    assert_eq!(ask(&format!("PUT {partition}"), "{}").1["partition"], "country='a/b'");
    assert_eq!(ask("PUT ~/t_1/column/price", r#"{"type": "decimal(7,2)"}"#).1["column"], "price");
    assert_eq!(ask("PUT ~/t_1/property/fruit", r#"{"value": "apples"}"#).1["property"], "fruit");

    assert_eq!(ask("GET ddl/database/?like=d", "").1, json!({"databases": ["d"]}));
    assert_eq!(ask("GET ~", "").1, json!({"database": "d", "tables": ["t01", "t_1"]}));
    assert_eq!(ask("GET ~/t_1/column/price", "").1["column"], json!({"name": "price", "type": "decimal(7,2)"}));
    assert_eq!(ask("GET ~/t_1/property/fruit", "").1["property"], json!({"fruit": "apples"}));
    assert_eq!(ask("GET ~/t_1/partition", "").1["partitions"][0]["values"][0]["columnValue"], "a/b");
    assert!(ask(&format!("GET {partition}"), "").1["location"].as_str().unwrap().ends_with("t_1/country=a%2Fb"));
    let extended = ask("GET ~/t_1?format=extended", "").1;
    assert_eq!([&extended["owner"], &extended["sd"]["serdeInfo"]["parameters"]["field.delim"]], ["ann", "\t"]);
    assert_eq!(extended["sd"]["sortCols"], json!([{"col": "id", "order": 0}]));

    for (line, body, status) in [
        ("PUT ddl/database/d", "", 409),
        ("PUT ~/t_1/like/t01", "", 409),
        ("PUT ~/t_1/like/t01", r#"{"ifNotExists": true}"#, 200),
        (&format!("PUT {partition}"), "", 409),
        ("PUT ~/t_1/column/price", r#"{"type": "int"}"#, 409),
        ("PUT ~/t_1/column/cost", "{}", 400),
        ("PUT ~/u", r#"{"colums": []}"#, 400),
        ("GET ddl/database/none/table", "", 404),
        ("GET ~/t_1/column/cost", "", 404),
        ("GET ~/t_1/partition/country='c'", "", 404),
        ("DELETE ddl/database/d", "", 500),
        (&format!("DELETE {partition}"), "", 200),
        (&format!("DELETE {partition}"), "", 404),
        ("DELETE ~/t01", "", 200),
        ("DELETE ~/t01", "", 404),
        ("DELETE ~/t01?ifExists=true", "", 200),
        ("DELETE ddl/database/d?option=cascade", "", 200),
    ] {
        let (found, answer) = ask(line, body);
        assert_eq!((found, answer["error"].is_string()), (status, status != 200), "{line}: {answer}");
    }
}

#[test]
fn names_and_values_stay_text() {
    let server = start(&["hivevar:quote='"]);
    let ask = |line: &str, body: Value| {
        call(&server, "ann", &line.replace('~', "ddl/database/default/table"), &body.to_string())
    };
    let text = "it's \\'; `a` ${quote} \\u0027 --\n;";
    let columns = json!([{"name": "a` int, `b", "type": "int", "comment": text}]);
    assert_eq!(ask("PUT ~/t", json!({"columns": columns, "tableProperties": {text: text}})).0, 200);
    assert_eq!(ask("GET ~/t", json!({})).1["columns"], columns);
    assert_eq!(ask("GET ~/t/property", json!({})).1["properties"][text], text);

    for (line, body) in [
        ("GET ~/t%60", json!({})),
        ("PUT ~/t/column/c", json!({"type": "int, d int"})),
        ("PUT ~/u", json!({"columns": columns, "format": {"storedAs": "orc location '/'"}})),
        ("PUT ~/t/partition/p=1)%20partition%20(p=2", json!({})),
        ("PUT ~/t/partition/p=current_user()", json!({})),
        ("DELETE ddl/database/d?option=cascade;x", json!({})),
    ] {
        assert_eq!(ask(line, body).0, 400, "{line}");
    }
}

#[test]
fn ddl_answers_as_hcat_would() {
    let server = start(&[]);
    let run = |script| call(&server, "ann", "POST ddl", &form(&[("exec", script)])).1;
    let shown = run("create table t (a int); show tables");
    assert_eq!((&shown["stdout"], &shown["exitcode"]), (&json!("digits\nt\n"), &json!(0)));
    let refused = run("set hive.semantic.analyzer.hook=; select * from digits");
    assert_eq!((&refused["stdout"], &refused["exitcode"]), (&json!(""), &json!(64)));
    assert!(refused["stderr"].as_str().unwrap().starts_with("FAILED: SemanticException Operation not supported."));
}

#[test]
fn callers_have_the_rights_of_the_server_s_users() {
    let server = start(&["hive.security.authorization.enabled=true"]);
    let digits = "GET ddl/database/default/table/digits";
    assert_eq!(request(&server, digits, "", "").0, 401);
    assert_eq!(call(&server, "ann", digits, "").0, 403);
    server.home.query("grant select on digits to user ann");
    assert_eq!(call(&server, "ann", digits, "").0, 200);
    assert_eq!(call(&server, "bob", &format!("{digits}?doAs=ann"), "").0, 401);
    for headers in ["Origin: http://other.example\r\n", "Host: other.example\r\n"] {
        assert_eq!(request(&server, &format!("{digits}?user.name=ann"), headers, "").0, 403);
    }

    let job = call(&server, "ann", "POST hive", "execute=select+1").1["id"].take();
    assert_eq!(call(&server, "ann", "GET jobs", "").1, json!([{"id": job, "detail": null}]));
    assert_eq!(call(&server, "bob", "GET jobs?showall=true", "").1, json!([]));
    assert_eq!(call(&server, "bob", &format!("DELETE jobs/{}", job.as_str().unwrap()), "").0, 400);
    for parameters in ["execute=x&statusdir=warehouse/out", "execute=x&callback=http://127.0.0.1/", "file=log"] {
        assert_eq!(call(&server, "ann", "POST hive", parameters).0, 403, "{parameters}");
    }
    server.home.query("alter database default set owner user ann");
    let table = r#"{"columns": [{"name": "a", "type": "int"}], "permissions": "777"}"#;
    let refusal = call(&server, "ann", "PUT ddl/database/default/table/t", table).1;
    assert!(refusal["error"].as_str().unwrap().contains("skep.server.allow.dfs"), "{refusal}");
}

#[test]
fn a_claimed_name_is_ignored_where_there_are_passwords() {
    let passwords = crate::support::Home::new();
    assert_eq!(passwords.run_with_input(&["passwd", "ann"], "secret\n").status, Some(0));
    let file = format!("skep.server.password.file={}", passwords.path("passwords").display());
    let server = start(&["hive.server2.authentication=PASSWORD", &file]);
    let create = |headers| request(&server, "PUT ddl/database/d?user.name=bob", headers, "").0;
    // ann:wrong, then ann:secret
    let logins = ["", "Authorization: Basic YW5uOndyb25n\r\n", "Authorization: Basic YW5uOnNlY3JldA==\r\n"];
    assert_eq!(logins.map(create), [401, 401, 200]);
    assert!(server.home.query("describe database d").contains("\tann\t"));
}

#[test]
fn a_job_leaves_its_output_and_calls_back() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let root = format!("http://{}/done", listener.local_addr().unwrap());
    let server = start(&["skep.server.allow.statusdir=ann", &format!("skep.server.allowed.callbacks={root}")]);
    server.home.write(
        "warehouse/job/script",
        "select d, ${hiveconf:a} from digits where d < ${b} order by d; select * from none",
    );
    let (file, callback) = (("file", "warehouse/job/script"), ("callback", &*format!("{root}/$jobId")));
    let submit = |directory| {
        let flags = [("define", "a=7"), ("arg", "--hivevar"), ("arg", "b=2"), ("statusdir", directory), file, callback];
        call(&server, "ann", "POST hive", &form(&flags))
    };
    assert_eq!([submit("warehouse/digits/out").0, submit("elsewhere").0], [403; 2]);
    let id = submit("warehouse/job").1["id"].as_str().unwrap().to_owned();

    let (mut caller, mut line) = (listener.accept().unwrap().0, String::new());
    BufReader::new(&caller).read_line(&mut line).unwrap();
    caller.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").unwrap();
    assert_eq!(line, format!("GET /done/{id} HTTP/1.1\r\n"));
    let job = call(&server, "ann", &format!("GET jobs/{id}"), "").1;
    assert_eq!((&job["status"]["state"], &job["exitValue"]), (&json!("SUCCEEDED"), &json!(17)));
    let read = |name| std::fs::read_to_string(server.home.path("warehouse/job").join(name)).unwrap();
    assert_eq!(["stdout", "exit"].map(read), ["0\t7\n1\t7\n", "17\n"]);
    assert!(read("stderr").contains("Table not found 'none'"));
}

#[test]
fn a_job_that_is_killed_runs_no_further() {
    let server = start(&[]);
    let script = format!("set hive.cli.errors.ignore=true; {ENDLESS_QUERY} drop table digits");
    let id = call(&server, "ann", "POST hive", &form(&[("execute", &script)])).1["id"].take();
    let state = |method| {
        call(&server, "ann", &format!("{method} jobs/{}", id.as_str().unwrap()), "").1["status"]["state"].take()
    };
    assert_eq!(state("GET"), "RUNNING");
    state("DELETE");
    eventually(|| (state("GET") == "KILLED").then_some(()));
    assert_eq!(server.home.query("show tables"), "digits\n");
}
