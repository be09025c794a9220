//! One connection, used by blocking calls that each have a time limit, and made again when lost.

use std::{
    future::poll_fn,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Poll, ready},
    time::{Duration, Instant},
};

use futures_util::{FutureExt, future::BoxFuture};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    runtime::Runtime,
    time::timeout,
};
use tokio_postgres::{
    AsyncMessage, Client, Connection, Error,
    error::{Severity, SqlState},
};

use super::{PostgresUrl, StoreError};

/// A little longer than the server allows a statement, so that only silence runs into it.
const TIME_LIMIT: Duration = Duration::from_secs(6);

pub(super) struct Link {
    url: Arc<PostgresUrl>,
    session: Option<Session>,
    /// The host that answered last, which is tried first.
    last_host: usize,
    /// Runs on the caller's thread, which saves two wake-ups a round trip. `None` once dropped.
    runtime: Option<Runtime>,
    /// While a turn is open, when its holder last used it.
    pub turn_used_at: Option<Instant>,
}

struct Session {
    client: Client,
    /// Does the client's reading and writing. `None` once it has ended.
    io: Option<BoxFuture<'static, Result<(), Error>>>,
    /// Whether a commit's wait for a standby was cancelled. The commit still reports success.
    is_unreplicated: Arc<AtomicBool>,
}

#[derive(Debug)]
pub(super) enum Fault {
    /// The server said no, and the transaction was rolled back.
    Refused(Error),
    /// The connection broke. What was sent may have run.
    Lost(String),
    /// No server could be reached, or it fell silent. What was sent may have run.
    Away(String),
}

impl Link {
    pub fn new(url: Arc<PostgresUrl>) -> std::io::Result<Self> {
        let runtime = Some(tokio::runtime::Builder::new_current_thread().enable_all().build()?);
        Ok(Self { url, session: None, last_host: 0, runtime, turn_used_at: None })
    }

    /// Starts something new, connecting if need be. `work` must be safe to run twice, since a
    /// connection that broke while idle shows it only when used.
    pub fn start<T>(
        &mut self,
        work: impl AsyncFn(&Client) -> Result<T, Error>,
    ) -> Result<T, Fault> {
        if self.session.is_some() {
            match self.run(&work) {
                Err(Fault::Lost(_)) => {}
                done => return done,
            }
        }
        self.connect()?;
        self.run(work)
    }

    /// Runs `work` on the present connection and no other.
    pub fn run<T>(
        &mut self,
        work: impl AsyncFnOnce(&Client) -> Result<T, Error>,
    ) -> Result<T, Fault> {
        let fault = match self.exchange(work) {
            Ok(Ok(_))
                if self.session.as_ref().is_some_and(|it| it.is_unreplicated.load(Relaxed)) =>
            {
                Fault::Lost("the wait for a standby was cancelled".into())
            }
            Ok(Ok(done)) => return Ok(done),
            Ok(Err(error)) if leaves_the_session_fit(&error) => {
                self.roll_back();
                return Err(Fault::Refused(error));
            }
            Ok(Err(error)) => Fault::Lost(describe(&error)),
            Err(fault) => fault,
        };
        (self.session, self.turn_used_at) = (None, None);
        Err(fault)
    }

    pub fn roll_back(&mut self) {
        self.turn_used_at = None;
        if !matches!(self.exchange(async |db| db.batch_execute("ROLLBACK").await), Ok(Ok(()))) {
            self.session = None;
        }
    }

    fn exchange<T>(&mut self, work: impl AsyncFnOnce(&Client) -> T) -> Result<T, Fault> {
        let (Some(runtime), Some(Session { client, io, .. })) = (&self.runtime, &mut self.session)
        else {
            return Err(Fault::Lost("the connection was lost".into()));
        };
        let mut work = pin!(work(client));
        // The work goes first, so that all the statements it starts leave in one packet.
        let both = poll_fn(|context| {
            let done = work.as_mut().poll(context);
            if done.is_pending()
                && io.as_mut().is_some_and(|io| io.as_mut().poll(context).is_ready())
            {
                // This fails whatever still waits for an answer.
                *io = None;
                context.waker().wake_by_ref();
                return Poll::Pending;
            }
            done
        });
        let done = runtime.block_on(async { timeout(TIME_LIMIT, both).await });
        done.map_err(|_| Fault::Away(silence(TIME_LIMIT)))
    }

    fn connect(&mut self) -> Result<(), Fault> {
        let tls = self.url.tls.connector().map_err(|error| Fault::Away(format!("{error:#}")))?;
        let (hosts, mut reasons) = (&self.url.hosts, Vec::new());
        for (index, host) in hosts.iter().enumerate().cycle().skip(self.last_host).take(hosts.len())
        {
            // The library's own limit does not cover a server that accepts and then says nothing.
            let limit = host.config.get_connect_timeout().copied().unwrap_or(TIME_LIMIT);
            let attempt = async { timeout(limit, host.config.connect(tls.clone())).await };
            let Some(runtime) = &self.runtime else { break };
            let reason = match runtime.block_on(attempt) {
                Ok(Ok((client, io))) => {
                    self.session = Some(Session::new(client, io));
                    self.last_host = index;
                    return Ok(());
                }
                Ok(Err(error)) => describe(&error),
                Err(_) => silence(limit),
            };
            reasons.push(if hosts.len() > 1 { format!("{}: {reason}", host.name) } else { reason });
        }
        Err(Fault::Away(reasons.join("; ")))
    }
}

impl Session {
    fn new<S, T>(client: Client, mut connection: Connection<S, T>) -> Self
    where
        S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
        T: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        let is_unreplicated = Arc::new(AtomicBool::new(false));
        let flag = is_unreplicated.clone();
        let io = poll_fn(move |context| {
            while let Some(message) = ready!(connection.poll_message(context)?) {
                // The warning has no code of its own, and its words depend on the locale.
                if let AsyncMessage::Notice(notice) = message
                    && notice.parsed_severity() == Some(Severity::Warning)
                    && notice.routine() == Some("SyncRepWaitForLSN")
                {
                    flag.store(true, Relaxed);
                }
            }
            Poll::Ready(Ok(()))
        });
        Self { client, io: Some(io.boxed()), is_unreplicated }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // Closes cleanly if that takes no waiting, which keeps the server's log quiet.
        if let Some(Session { client, io: Some(io), .. }) = self.session.take() {
            drop(client);
            io.now_or_never();
        }
        // A plain drop would panic inside another runtime.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// A server that has turned read-only is a standby now, and another host may be the primary.
fn leaves_the_session_fit(error: &Error) -> bool {
    error.as_db_error().is_some_and(|error| {
        error.parsed_severity() == Some(Severity::Error)
            && *error.code() != SqlState::READ_ONLY_SQL_TRANSACTION
    })
}

fn silence(limit: Duration) -> String {
    format!("the database did not answer within {} s", limit.as_secs())
}

/// Leaves out the server's `DETAIL`, which can quote a row.
pub(super) fn describe(error: &Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(said), _) => said.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

impl Fault {
    pub fn is(&self, code: &SqlState) -> bool {
        matches!(self, Self::Refused(error) if error.code() == Some(code))
    }
}

impl From<Fault> for StoreError {
    fn from(fault: Fault) -> Self {
        const DAMAGE: [SqlState; 4] = [
            SqlState::UNDEFINED_TABLE,
            SqlState::UNDEFINED_COLUMN,
            SqlState::DATA_CORRUPTED,
            SqlState::INDEX_CORRUPTED,
        ];
        let is_damage = DAMAGE.iter().any(|code| fault.is(code));
        match fault {
            Fault::Refused(error) if is_damage => Self::Damaged(describe(&error)),
            Fault::Refused(error) => Self::Unavailable(describe(&error)),
            Fault::Lost(why) | Fault::Away(why) => Self::Unavailable(why),
        }
    }
}

/// Outside a [`Fault`], this is a value of the wrong shape.
impl From<Error> for StoreError {
    fn from(error: Error) -> Self {
        Self::Damaged(describe(&error))
    }
}
