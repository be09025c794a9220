//! The waiting room of a server: the library's layer, with its line on the journal.

mod active;
pub mod check;
mod control;
mod keeper;
mod machine;
mod metrics;
mod orders;

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{Context, ensure};
use arc_swap::ArcSwapOption;
use parking_lot::Mutex;
use prometheus_client::registry::Registry;
use rushline_gate::{
    Pool,
    room::{Command, Look, Room, Rules, Secret},
};
use rushline_journal::Journal;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use self::keeper::OnJournal;
pub use self::{
    active::ActiveRoom,
    control::Control,
    machine::{StoredLine, secret_of},
    orders::{BadOrder, LinkOrder, Report, vetted},
};
use super::LedgerService;
use crate::{config::Config, net::Files};

const RETRY: Duration = Duration::from_secs(1);
/// Polls that stay open take an eighth of the open files, up to this many.
const MOST_OPEN_POLLS: u64 = 4096;

/// The room, if there is one, through every reload. Clones share it.
#[derive(Clone, Default)]
pub struct Rooms(Arc<Shared>);

#[derive(Default)]
struct Shared {
    active: ArcSwapOption<ActiveRoom>,
    wanted: Mutex<Option<Prepared>>,
    dependencies: OnceLock<Dependencies>,
    /// Opened the first time that a room is wanted. Locked while a configuration is put into effect.
    room: tokio::sync::Mutex<Option<(Room, Secret)>>,
    is_ready: AtomicBool,
    closing: CancellationToken,
    tasks: TaskTracker,
}

/// What a room needs from its server.
pub struct Dependencies {
    pub service: LedgerService,
    pub origin_is_down: Arc<dyn Fn() -> bool + Send + Sync>,
    /// What a room with no capacity follows.
    pub pool: Pool,
    pub register: Register,
}

/// Calls its argument with the server's registry, so that it can add metrics.
type Register = Box<dyn Fn(&dyn Fn(&mut Registry)) + Send + Sync>;

/// A `[room]` that has passed everything that can fail.
#[derive(Clone)]
pub struct Prepared {
    rules: Rules,
    look: Look,
    config: Arc<Config>,
}

impl Prepared {
    pub fn of(config: &Config) -> anyhow::Result<Option<Self>> {
        let Some(room) = &config.room else { return Ok(None) };
        ensure!(
            room.capacity.is_some() || config.origin.is_some(),
            "`[room]` needs a `capacity` in front of rushline's own pages: \
             only with an `[origin]` can it follow the site's headroom\n\
             try:   capacity = 2000"
        );
        Ok(Some(Self {
            rules: room.rules()?,
            look: room.look()?,
            config: Arc::new(config.clone()),
        }))
    }
}

impl Rooms {
    pub fn active(&self) -> Option<Arc<ActiveRoom>> {
        self.0.active.load_full()
    }

    /// Adds, changes or removes the room, as soon as the store allows.
    pub fn apply(&self, wanted: Option<Prepared>) {
        *self.0.wanted.lock() = wanted;
        if self.0.dependencies.get().is_none() {
            return;
        }
        let rooms = self.clone();
        tokio::spawn(self.0.closing.clone().run_until_cancelled_owned(async move {
            while let Err(error) = rooms.bring_up_to_date().await {
                tracing::warn!(error = format!("{error:#}"), "`[room]` is not yet in effect");
                tokio::time::sleep(RETRY).await;
            }
        }));
    }

    /// Loads the room that was applied, if any.
    pub async fn start(&self, dependencies: Dependencies) -> anyhow::Result<()> {
        self.0.dependencies.get_or_init(|| dependencies);
        self.bring_up_to_date().await
    }

    /// Says whether people can count on reaching this node. Only then does it run the line's clocks.
    pub fn set_ready(&self, is_ready: bool) {
        self.0.is_ready.store(is_ready, Relaxed);
    }

    /// Stores who was last seen.
    pub async fn close(&self) {
        self.0.closing.cancel();
        self.0.tasks.close();
        self.0.tasks.wait().await;
    }

    async fn bring_up_to_date(&self) -> anyhow::Result<()> {
        let mut opened = self.0.room.lock().await;
        let wanted = self.0.wanted.lock().clone();
        let Some((Prepared { rules, look, config }, dependencies)) =
            wanted.zip(self.0.dependencies.get())
        else {
            self.0.active.store(None);
            return Ok(());
        };
        let (room, secret) = match opened.clone() {
            Some(opened) => opened,
            None => opened
                .insert(self.open(dependencies).await.context("cannot load the room")?)
                .clone(),
        };
        room.keeper().decide(Command::Configure(rules)).await?;
        self.0.active.store(Some(Arc::new(ActiveRoom::new(room.look(look), secret, &config))));
        Ok(())
    }

    async fn open(&self, dependencies: &Dependencies) -> anyhow::Result<(Room, Secret)> {
        let store = dependencies.service.journal().store().clone();
        let for_secret = store.clone();
        let secret = tokio::task::spawn_blocking(move || secret_of(&*for_secret)).await??;
        let keeper = Arc::new(OnJournal::open(Journal::start(store)?).await?);
        let room = (Room::kept_by(keeper.clone(), secret.clone()).paced_by(&dependencies.pool))
            .open_polls((Files::of_process().limits.open_files / 8).min(MOST_OPEN_POLLS) as u32);
        (dependencies.register)(&|registry| {
            keeper.journal.register_metrics(registry);
            registry.sub_registry_with_prefix("room").register_collector(Box::new(self.clone()));
        });
        let (origin_is_down, rooms) = (dependencies.origin_is_down.clone(), self.0.clone());
        self.0.tasks.spawn(async move {
            keeper.run(&*origin_is_down, &rooms.is_ready, &rooms.closing).await;
        });
        Ok((room, secret))
    }
}
