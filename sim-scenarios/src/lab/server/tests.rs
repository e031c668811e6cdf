//! The server, through a socket of its own.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread;

use super::*;
use crate::lab::tests::ENDLESS;

/// Starts a server, and gives its port and a share of its lab.
fn start(patience: Duration) -> (u16, Arc<Lab>) {
    let server = Server { patience, ..Server::bind(0, None).unwrap() };
    assert!(server.listener.local_addr().unwrap().ip().is_loopback());
    let handles = (server.port, Arc::clone(&server.lab));
    thread::spawn(|| server.serve());
    handles
}

fn send(port: u16, head: &str, body: &str) -> TcpStream {
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
    let request = format!("{head}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    stream.write_all(request.as_bytes()).unwrap();
    stream
}

fn exchange(port: u16, head: &str, body: &str) -> String {
    let mut response = String::new();
    send(port, head, body).read_to_string(&mut response).unwrap();
    response
}

const POST: &str = "POST /api HTTP/1.1\r\nHost: localhost:1\r\nOrigin: http://localhost:1";

fn endless() -> String {
    serde_json::json!({ "measure": { "source": { "text": ENDLESS }, "replications": 1 } }).to_string()
}

#[test]
fn only_its_own_page_is_answered() {
    let (port, _) = start(limits::REQUEST_TIME);
    for (head, status) in [
        ("GET / HTTP/1.1\r\nHost: 127.0.0.1:1", 200),
        ("GET /main.js HTTP/1.1\r\nHost: localhost", 200),
        (POST, 200),
        ("GET / HTTP/1.1\r\nHost: example.test:1", 403),
        ("GET / HTTP/1.1\r\nHost: localhost.example.test", 403),
        ("GET / HTTP/1.1\r\nHost: localhost:1@example.test", 403),
        ("GET / HTTP/1.0", 403),
        ("POST /api HTTP/1.1\r\nHost: localhost:1", 403),
        ("POST /api HTTP/1.1\r\nHost: localhost:1\r\nOrigin: null", 403),
        ("POST /api HTTP/1.1\r\nHost: localhost:1\r\nOrigin: http://localhost:2", 403),
        ("POST /api HTTP/1.1\r\nHost: example.test\r\nOrigin: http://example.test", 403),
        ("GET /api HTTP/1.1\r\nHost: localhost", 404),
        ("GET /../mod.rs HTTP/1.1\r\nHost: localhost", 404),
    ] {
        let response = exchange(port, head, if head == POST { r#"{"catalogue": {}}"# } else { "" });
        assert_eq!(response[9..12], status.to_string(), "{head}");
        assert!(response.contains("content-security-policy: default-src 'none'"));
    }
}

#[test]
fn a_run_past_the_time_limit_is_stopped() {
    let (port, _) = start(Duration::from_millis(50));
    assert!(exchange(port, POST, &endless()).contains("the run is over the lab's limit"));
}

#[test]
fn a_run_ends_when_its_page_hangs_up() {
    let (port, lab) = start(Duration::from_secs(86_400));
    exchange(port, POST, "");
    let wait_until = |holds: &dyn Fn(usize) -> bool| {
        let mut looks = (0..12_000).inspect(|_| thread::sleep(Duration::from_millis(10)));
        assert!(looks.any(|_| holds(Arc::strong_count(&lab))));
    };
    // Work in hand holds a share of the lab.
    let idle = Arc::strong_count(&lab);
    let stream = send(port, POST, &endless());
    wait_until(&|holders| holders > idle);
    thread::sleep(Duration::from_millis(200));
    drop(stream);
    wait_until(&|holders| holders <= idle);
}
