//! The scratch store: a copy of the real one, as if registration had just opened.

use std::{collections::BTreeSet, path::Path, sync::Arc};

use anyhow::{Context, ensure};
use rand::{RngExt, SeedableRng, rngs::SmallRng, seq::IndexedRandom};
use rushline_journal::{Driver, IfAbsent, Location, Store};
use rushline_ledger::{Edit, Id, Item, Ledger, Person, Role, Rules};
use tempfile::TempDir;

use super::{Demand, Plan, visitor::person_id};
use crate::{config::Config, service::new_key};

const BY: &str = "rehearsal";

pub(super) struct Scratch {
    pub config: Config,
    pub store: Arc<dyn Store>,
    pub key: String,
    /// The ledger just before the rush.
    pub opening: Ledger,
    pub demand: Demand,
    _folder: TempDir,
}

impl Scratch {
    pub fn build(config: &Config, real: &dyn Store, plan: Plan) -> anyhow::Result<Self> {
        let folder = scratch_folder(&config.store).context("cannot make a scratch folder")?;
        let location = Location::File(folder.path().join("rehearsal.db"));
        let store = location.open(IfAbsent::Create)?;
        rushline_journal::copy(real, &*store)?;

        let mut driver = Driver::<Ledger>::open(store.clone())?;
        let demand = Demand::new(driver.machine().catalogue(), plan.seed);
        ensure!(
            !demand.is_empty(),
            "the store has no items\ntry:   rushline import items FILE, or --url to rush a gate"
        );
        let edit = opened(driver.machine(), plan);
        let (key, secret) = new_key(&format!("{BY}-{:08x}", rand::random::<u32>()), Role::Backend);
        driver.write(|ledger, now| {
            ledger.edit(BY, &edit, now)?;
            ledger.create_key(BY, key.clone(), now)
        })??;

        // With an origin, the room stands in front of that and not of the seats.
        let room = config.room.clone().filter(|_| config.origin.is_none());
        let room = room.map(|room| crate::config::room::Room { opens: None, ..room });
        Ok(Self {
            config: Config { server: config.server, room, ..Config::scratch(location) },
            store,
            key: secret,
            opening: driver.machine().clone(),
            demand,
            _folder: folder,
        })
    }
}

/// Beside the real store if possible, so that a commit costs what it will on the day.
fn scratch_folder(real: &Location) -> std::io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.prefix("rushline-rehearsal-");
    let beside = match real {
        Location::File(file) => std::path::absolute(file).ok(),
        Location::Postgres(_) => None,
    };
    match beside.as_deref().and_then(Path::parent).map(|folder| builder.tempdir_in(folder)) {
        Some(Ok(folder)) => Ok(folder),
        _ => builder.tempdir(),
    }
}

/// Takes away every opening and closing time, and adds the made-up people.
fn opened(ledger: &Ledger, plan: Plan) -> Edit {
    let rules = ledger.rules();
    let first_phase = rules.phases.iter().min_by_key(|phase| phase.opens);
    let rules = Rules {
        max_credits: first_phase.and_then(|phase| phase.max_credits).or(rules.max_credits),
        phases: Vec::new(),
        cancel_until: None,
        waitlist_until: None,
        ..rules.clone()
    };
    let items = ledger.catalogue().iter().map(|stock| &*stock.item);
    let timed = items.filter(|item| item.opens.or(item.closes).is_some());
    let items = timed.map(|item| Arc::new(Item { opens: None, closes: None, ..item.clone() }));
    Edit {
        items: items.collect(),
        people: made_up_people(ledger, plan),
        lists_people: false,
        rules: Some(Arc::new(rules)),
    }
}

/// Each takes the groups, cap and completed courses of a real person, and nothing that names them.
fn made_up_people(ledger: &Ledger, plan: Plan) -> Vec<Arc<Person>> {
    let mut real: Vec<_> = ledger.accounts().filter_map(|(_, it)| it.record.as_deref()).collect();
    real.sort_unstable_by_key(|person| &person.id);
    let items = ledger.catalogue().iter().map(|stock| &stock.item);
    let groups: BTreeSet<&Id> = items
        .flat_map(|item| item.open_to.iter().chain(item.reserved.iter().map(|it| &it.group)))
        .collect();

    let mut random = SmallRng::seed_from_u64(plan.seed);
    let made_up = |number| {
        let id = person_id(number);
        Arc::new(match real.choose(&mut random) {
            Some(model) => Person {
                groups: model.groups.clone(),
                max_credits: model.max_credits,
                completed: model.completed.clone(),
                ..Person::new(id)
            },
            None => {
                let groups = groups.iter().filter(|_| random.random_bool(0.3));
                Person { groups: groups.map(|&group| group.clone()).collect(), ..Person::new(id) }
            }
        })
    };
    (0..plan.people).map(made_up).collect()
}
