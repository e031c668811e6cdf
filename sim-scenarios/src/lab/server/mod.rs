//! HTTP on the loopback address: the page's files, and one route for its requests.

use std::fmt::{self, Display};
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{self, HeaderMap};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use sim_mapreduce::experiment::Progress;

use super::{Lab, complaint, limits};
use crate::study::{Header, Outcome};
use crate::{Error, Result};

macro_rules! files {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("../page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "index.html",
    "icon.svg",
    "lab.css",
    "page.css",
    "lesson.css",
    "editor.css",
    "picture.css",
    "chart.css",
    "chain.js",
    "chart.js",
    "dom.js",
    "drafts.js",
    "editor.js",
    "entries.js",
    "engine.js",
    "format.js",
    "gestures.js",
    "hand-in.js",
    "home.js",
    "key.js",
    "knobs.js",
    "lesson.js",
    "link.js",
    "live.js",
    "main.js",
    "notebook.js",
    "picture.js",
    "plots.js",
    "steering.js",
    "storage.js",
    "story.js",
    "timeline.js",
    "work.js",
];

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

/// The lab, with its lessons read and its port open.
pub(crate) struct Server {
    lab: Arc<Lab>,
    /// The longest that one request is worked on.
    patience: Duration,
    listener: TcpListener,
    port: u16,
}

/// Where the page is.
#[derive(Serialize)]
pub(crate) struct Address {
    #[serde(flatten)]
    header: Header,
    /// For a browser.
    pub(crate) url: String,
}

impl Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "The lab is at {}\nPress Ctrl-C to close it.", self.url)
    }
}

impl Outcome for Address {}

impl Server {
    /// Reads the lessons in a folder, or else the built-in ones, and opens a port.
    pub(crate) fn bind(port: u16, lessons: Option<&Path>) -> Result<Self> {
        let (lab, patience) = (Arc::new(Lab::new(lessons)?), limits::REQUEST_TIME);
        let refuse = |error| {
            Error::run(format_args!("cannot listen on port {port}: {error}"))
                .help("a lab may be open already; or choose another port with --port")
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(refuse)?;
        Ok(Self { lab, patience, port: listener.local_addr().map_err(refuse)?.port(), listener })
    }

    /// Where the page is.
    pub(crate) fn address(&self) -> Address {
        Address { header: Header::CURRENT, url: format!("http://127.0.0.1:{}/", self.port) }
    }

    /// Serves until the program is ended.
    pub(crate) fn serve(self) -> Result<()> {
        let router = Router::new().fallback(respond).with_state((self.lab, self.patience));
        let serve = || {
            self.listener.set_nonblocking(true)?;
            let mut runtime = tokio::runtime::Builder::new_current_thread();
            let runtime = runtime.enable_all().max_blocking_threads(limits::WORKERS).build()?;
            runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(self.listener)?, router).await })
        };
        serve().map_err(|error| Error::run(format_args!("the lab has stopped: {error}")))
    }
}

/// `Host` keeps out a name that was pointed at this machine, and `Origin` the requests of other sites' pages.
/// Any port will do, since a tunnel may change it.
fn is_from_own_page(method: &Method, headers: &HeaderMap) -> bool {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let Some(host) = text(header::HOST) else { return false };
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |split| split.0);
    let has_own_origin = match headers.contains_key(header::ORIGIN) {
        true => text(header::ORIGIN).and_then(|origin| origin.strip_prefix("http://")) == Some(host),
        false => method == Method::GET,
    };
    ["127.0.0.1", "localhost"].contains(&name) && has_own_origin
}

fn reply(status: StatusCode, kind: &'static str, body: impl IntoResponse) -> Response {
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (status, headers, body).into_response()
}

async fn respond(State((lab, patience)): State<(Arc<Lab>, Duration)>, request: Request) -> Response {
    if !is_from_own_page(request.method(), request.headers()) {
        return reply(StatusCode::FORBIDDEN, "text/plain", "The lab answers only its own page, on 127.0.0.1.");
    }
    let name = request.uri().path().strip_prefix('/').filter(|name| !name.is_empty()).unwrap_or("index.html");
    if request.method() == Method::POST && name == "api" {
        return match work(lab, patience, request).await {
            Ok(answer) => reply(StatusCode::OK, "application/json", answer),
            Err(error) => reply(StatusCode::UNPROCESSABLE_ENTITY, "application/json", complaint(&error).to_string()),
        };
    }
    let Some(&(name, text)) = FILES.iter().find(|file| file.0 == name && request.method() == Method::GET) else {
        return reply(StatusCode::NOT_FOUND, "text/plain", "There is no such page.");
    };
    let kind = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    reply(StatusCode::OK, kind, text)
}

/// Ends the work on a request that has taken too long, or that nobody waits for.
struct Cancellation {
    deadline: Instant,
    is_abandoned: AtomicBool,
}

impl Progress for Cancellation {
    fn is_interrupted(&self) -> bool {
        self.is_abandoned.load(Ordering::Relaxed) || Instant::now() > self.deadline
    }
}

/// The page closes the connection of a stale request, which drops its future, and this with it.
struct CancelOnDrop(Arc<Cancellation>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.is_abandoned.store(true, Ordering::Relaxed);
    }
}

async fn work(lab: Arc<Lab>, patience: Duration, request: Request) -> Result<String> {
    let body =
        axum::body::to_bytes(request.into_body(), limits::REQUEST_BYTES).await.map_err(|_| limits::too_long())?;
    let cancellation = Arc::new(Cancellation { deadline: Instant::now() + patience, is_abandoned: false.into() });
    let _waiter = CancelOnDrop(Arc::clone(&cancellation));
    let answer = tokio::task::spawn_blocking(move || match cancellation.is_interrupted() {
        true => Err(limits::too_slow()),
        false => Ok(lab.answer(&body, &*cancellation)?.to_string()),
    });
    answer.await.map_err(|error| Error::run(format_args!("the lab has met a bug: {error}")))?
}

#[cfg(test)]
mod tests;
