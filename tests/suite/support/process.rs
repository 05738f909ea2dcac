//! The real binary, serving on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tensorwire::proto::codec_service_client::CodecServiceClient;
use tensorwire::proto::document_service_client::DocumentServiceClient;
use tonic::transport::{Channel, Endpoint};

pub type Client = CodecServiceClient<Channel>;
pub type Documents = DocumentServiceClient<Channel>;

const PATIENCE: Duration = Duration::from_secs(90);
/// A server is killed at this age, which ends every wait on one of its sockets.
const LIFE: Duration = Duration::from_secs(300);

pub struct Server {
    watchdog: Option<mpsc::Sender<()>>,
    child: Child,
    pub grpc: String,
    pub admin: String,
    log: Arc<Mutex<String>>,
    logger: Option<JoinHandle<()>>,
}

/// `tensorwire serve` on free ports, with none of the caller's environment.
pub fn serve(flags: &[&str]) -> Command {
    serve_with(Command::new(env!("CARGO_BIN_EXE_tensorwire")), flags)
}

/// The same with another way to run the program.
pub fn serve_with(mut command: Command, flags: &[&str]) -> Command {
    let settings = [
        ("TENSORWIRE_LISTEN", "127.0.0.1:0"),
        ("TENSORWIRE_ADMIN_LISTEN", "127.0.0.1:0"),
        ("TENSORWIRE_LOG_FORMAT", "json"),
    ];
    command.arg("serve").args(flags).env_clear().envs(settings);
    command
}

/// Waits for something that must happen. The limit only keeps a failure from hanging.
pub async fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "never happened: {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// Runs a command that must end by itself.
pub fn output(command: &mut Command) -> Output {
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let _watchdog = watchdog(&child, PATIENCE);
    child.wait_with_output().unwrap()
}

/// Kills the child after `limit`, unless the sender has been dropped.
fn watchdog(child: &Child, limit: Duration) -> mpsc::Sender<()> {
    let (pid, (sender, receiver)) = (Pid::from_child(child), mpsc::channel());
    std::thread::spawn(move || {
        if receiver.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
            eprintln!("the program is killed after {limit:?}");
            kill_process(pid, Signal::KILL).ok();
        }
    });
    sender
}

impl Server {
    pub fn start(flags: &[&str]) -> Self {
        Self::spawn(&mut serve(flags))
    }

    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let watchdog = Some(watchdog(&child, LIFE));
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
        let first = lines.next().unwrap();
        let address = |key: &str| {
            let rest = first
                .split_once(key)
                .unwrap_or_else(|| panic!("{first}"))
                .1
                .trim_start_matches(['"', ':', '=']);
            rest.split(['"', ' ']).next().unwrap().to_owned()
        };
        let log = Arc::new(Mutex::new(format!("{first}\n")));
        let sink = log.clone();
        let logger =
            std::thread::spawn(move || lines.for_each(|line| sink.lock().unwrap().push_str(&(line + "\n"))));
        Self { watchdog, child, grpc: address("grpc"), admin: address("admin"), log, logger: Some(logger) }
    }

    /// Lets it live for `time` more than usual.
    #[allow(dead_code, reason = "only the stress command runs that long")]
    pub fn keep_for(&mut self, time: Duration) {
        self.watchdog = Some(watchdog(&self.child, LIFE + time));
    }

    /// The lines so far.
    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn endpoint(&self) -> Endpoint {
        Endpoint::from_shared(format!("http://{}", self.grpc)).unwrap()
    }

    /// A client on a connection of its own, with the default limit of 4 MiB on replies.
    pub async fn client(&self) -> Client {
        Client::new(self.endpoint().connect().await.unwrap())
    }

    pub async fn documents(&self) -> Documents {
        Documents::new(self.endpoint().connect().await.unwrap())
    }

    /// `tensorwire health` for this server.
    pub fn probe(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tensorwire"));
        command.args(["health", "--admin-listen", &self.admin]);
        command
    }

    /// The status and the body of a page of the admin port.
    pub fn get(&self, path: &str) -> (u16, String) {
        let mut socket = TcpStream::connect(&self.admin).unwrap();
        socket.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
        let mut answer = String::new();
        socket.read_to_string(&mut answer).unwrap();
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    /// The sum of all series that start with `tensorwire_` and then `series`.
    pub fn metric(&self, series: &str) -> f64 {
        let (page, prefix) = (self.get("/metrics").1, format!("tensorwire_{series}"));
        assert!(
            page.contains(prefix.split('{').next().unwrap()) || series.starts_with("refusals"),
            "no {series}"
        );
        page.lines()
            .filter(|line| line.starts_with(&prefix))
            .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
            .sum()
    }

    pub fn refusals(&self, reason: &str) -> f64 {
        self.metric(&format!("refusals_total{{reason=\"{reason}\"}}"))
    }

    /// Waits until no call is open and all of the budget is back.
    pub async fn settle(&self) {
        eventually("all calls end", || {
            self.metric("calls_in_flight") == 0.0 && self.metric("memory_budget_used_bytes") == 0.0
        })
        .await;
    }

    pub fn signal(&self, name: &str) {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -s {name} {}", self.pid())])
                .status()
                .unwrap()
                .success()
        );
    }

    /// Waits for the exit, and returns its status and the whole log.
    pub async fn exit(mut self) -> (ExitStatus, String) {
        eventually("the server exits", || self.child.try_wait().unwrap().is_some()).await;
        self.logger.take().unwrap().join().unwrap();
        (self.child.wait().unwrap(), self.log())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.watchdog = None;
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}
