//! The nodes, the store and the callers, one step at a time.

use std::{collections::BTreeMap, sync::Arc};

use rushline::service::history::{self, Question, Reader};
use rushline_journal::{Driver, Entry, Failure, Machine, Scan};
use rushline_ledger::*;

use crate::{
    clients::Clients,
    dice::{Command, DAY, Dice},
    paths::Paths,
    store::{Memory, Mishap},
};

const NODES: u32 = 3;

pub struct World<'a> {
    dice: Dice,
    store: Arc<Memory>,
    nodes: Vec<Driver<Ledger>>,
    clients: Clients,
    /// What some node's state was at some entry.
    states_seen: BTreeMap<Seq, String>,
    paths: &'a mut Paths,
}

impl<'a> World<'a> {
    pub fn new(seed: u64, paths: &'a mut Paths) -> Self {
        let (dice, store) = (Dice::new(seed), Arc::new(Memory::default()));
        store.0.lock().clock = dice.now;
        let nodes = (0..NODES).map(|_| Driver::open(store.clone()).unwrap()).collect();
        Self {
            dice,
            store,
            nodes,
            clients: Clients::default(),
            states_seen: BTreeMap::new(),
            paths,
        }
    }

    pub fn run(mut self, steps: usize) {
        let opening = self.dice.opening_edit();
        self.take_turn(0, &[opening]);
        (0..steps).for_each(|_| self.step());

        let report = rushline_audit::run(&*self.store).unwrap();
        assert!(report.findings.is_empty(), "{report}");
        self.paths.take_if(report.snapshot.is_some(), "an audit of a snapshot");
        let entries = Scan::new(&*self.store, Ledger::JOURNAL, 0).entries();
        let journal: Vec<Entry<Event>> = entries.collect::<Result<_, _>>().unwrap();
        self.clients.assert_answers_are_in(&journal);
        self.paths.find_in(&journal);
        let replayed = self.replay(&journal);
        self.check_an_explanation(&replayed);
    }

    fn step(&mut self) {
        self.dice.step_clock();
        self.store.0.lock().clock = self.dice.now;
        let node = self.dice.below(NODES) as usize;
        match self.dice.below(100) {
            0..=1 => {
                let has_snapshot = self.store.0.lock().snapshot.is_some();
                self.paths.take_if(has_snapshot, "a restart from a snapshot");
                self.nodes[node] = Driver::open(self.store.clone()).unwrap();
                self.look_at(node);
            }
            2..=3 => self.nodes[node].snapshot().unwrap(),
            4 => self.store.0.lock().snapshot = None,
            5 if self.dice.one_in(2) => self.set_clock_back(node),
            5..=9 => self.look_at(node),
            _ => {
                let commands: Vec<_> =
                    (0..self.dice.below(5)).map(|_| self.command(node)).collect();
                self.take_turn(node, &commands);
            }
        }
    }

    /// As an operator does who finds that the clock was ahead.
    fn set_clock_back(&mut self, node: usize) {
        self.dice.now = self.dice.now.plus(-self.dice.pick(&[3000, 60_000, 2 * DAY]));
        let mut store = self.store.0.lock();
        (store.clock, store.mishaps) = (self.dice.now, Default::default());
        let from = store.batches.last().map(|last| last.at).unwrap_or_default();
        drop(store);
        self.nodes[node].set_clock("staff").unwrap();
        self.clients.hear_of_clock(from, self.dice.now);
        self.paths.take("a clock set back");
    }

    /// A caller who missed an answer, or clicked twice, sends the request again to any node.
    fn command(&mut self, node: usize) -> Command {
        let reach = self.dice.pick(&[3, 3, 100]);
        let earlier = self.clients.answered.iter().nth_back(self.dice.below(reach) as usize);
        match earlier.filter(|_| self.dice.one_in(8)) {
            Some((ask, _)) => Command::Ask(ask.clone()),
            None => self.dice.command(self.nodes[node].machine()),
        }
    }

    fn take_turn(&mut self, node: usize, commands: &[Command]) {
        use Mishap::*;
        let predicted = self.check_elsewhere(commands.first());
        let end = self.store.0.lock().end();
        if end > 0 && self.dice.one_in(12) {
            let kinds = [Fails, GoesAway, DoubtfulAndStored, DoubtfulAndLost, DoubtfulAndLost];
            self.store.0.lock().mishaps = self.dice.up_to(3, |dice| dice.pick(&kinds)).into();
        }
        let turn = self.nodes[node].write(|ledger, now| {
            (commands.iter().map(|command| obey(ledger, command, now)).collect::<Vec<_>>(), now)
        });
        let mut store = self.store.0.lock();
        store.is_away = false;
        let (answers, now) = match turn {
            Ok(done) => done,
            Err(failure) => {
                // The store always says what became of a doubtful commit, so this one is not there.
                assert_eq!(store.end(), end, "a turn that failed was stored");
                let is_unknown = matches!(failure, Failure::OutcomeUnknown(_));
                return self.paths.take(if is_unknown {
                    "an unknown outcome"
                } else {
                    "a failed turn"
                });
            }
        };
        self.paths.take_if(store.clock < now, "a turn with the clock behind");
        drop(store);

        // While the clock is behind the journal, each node lets time run on by itself.
        if let Some(((predicted, at), Some(answer))) = predicted.zip(answers.first())
            && at == now
        {
            self.paths.take("a check on another node");
            assert_predicts(&predicted, answer);
        }
        for (command, answer) in commands.iter().zip(&answers) {
            match (command, answer) {
                (Command::Ask(ask), Some(answer)) => {
                    self.clients.hear(ask, answer, now, self.paths)
                }
                (Command::Withdraw(item, _), _) => self.clients.hear_of_withdrawal(item),
                _ => {}
            }
        }
        if answers.contains(&None) {
            self.remember_state(node);
        }
    }

    /// As a read does: on any node, once it has caught up and nothing is due.
    fn check_elsewhere(&mut self, command: Option<&Command>) -> Option<(Answer, Millis)> {
        let Command::Ask(ask) = command.filter(|_| self.dice.one_in(4))? else { return None };
        let node = &mut self.nodes[self.dice.below(NODES) as usize];
        node.catch_up().unwrap();
        let is_settled = node.machine().wake_at().is_none_or(|due| due > node.now());
        is_settled.then(|| (node.machine().check(ask, node.now()), node.now()))
    }

    fn look_at(&mut self, node: usize) {
        self.nodes[node].catch_up().unwrap();
        assert_eq!(self.nodes[node].machine().seq(), self.store.0.lock().end());
        self.clients.assert_seats_are_kept(self.nodes[node].machine());
        self.remember_state(node);
    }

    fn remember_state(&mut self, node: usize) {
        let (seq, state) = (self.nodes[node].machine().seq(), describe(self.nodes[node].machine()));
        assert_eq!(*self.states_seen.entry(seq).or_insert_with(|| state.clone()), state);
    }

    fn replay(&self, journal: &[Entry<Event>]) -> Ledger {
        let mut ledger = Ledger::default();
        for entry in journal {
            ledger.replay(&entry.event, entry.at);
            if let Some(seen) = self.states_seen.get(&entry.seq) {
                assert_eq!(describe(&ledger), *seen, "replay differs at entry {}", entry.seq);
            }
        }
        ledger
    }

    /// `explain` reads only part of the journal, and must still agree with the whole.
    fn check_an_explanation(&mut self, ledger: &Ledger) {
        let person = self.dice.person_id();
        let question = Question { person: &person, item: None, reader: Reader::Themselves };
        let told = history::run(&*self.store, question).unwrap();
        let answers = self.clients.answered.iter().filter(|(ask, _)| ask.person == person);
        let asked = told.lines.iter().filter(|line| line.what.starts_with("asked"));
        assert!(asked.map(|line| line.seq).eq(answers.map(|(_, answer)| answer.seq)), "{told}");

        let account = ledger.account(&person);
        let (seats, waits) = told.standing.split_at(ledger.seats_of(account).count());
        assert!(seats.iter().all(|line| line.starts_with("Has ")), "{told}");
        assert_eq!(waits.len(), ledger.waits_of(account).count(), "{told}");
        for (line, (item, position)) in waits.iter().zip(ledger.waits_of(account)) {
            assert!(line.starts_with(&position.to_string()) && line.contains(&*item.id), "{told}");
        }
        assert!(!told.to_string().replace(&*person, "").contains("who"), "{told}");
        let was_passed_over = told.lines.iter().any(|line| line.code == "passed_over");
        self.paths.take_if(was_passed_over, "an explanation of being passed over");
    }
}

/// Staff's commands have no answer for a caller to hold on to.
fn obey(ledger: &mut Ledger, command: &Command, now: Millis) -> Option<Answer> {
    match command {
        Command::Ask(ask) => {
            let (predicted, answer) = (ledger.check(ask, now), ledger.ask(ask, now));
            assert_predicts(&predicted, &answer);
            return Some(answer);
        }
        Command::Edit(edit) => _ = ledger.edit("staff", edit, now).unwrap(),
        Command::Withdraw(item, to) => {
            drop(ledger.withdraw("staff", item, "flood", to.as_deref(), now))
        }
        Command::RevokeLinks(person) => ledger.revoke_links("staff", person.clone(), now),
        Command::ToggleKey(number) => {
            let key =
                Key { name: number.to_string().into(), role: Role::Backend, hash: [*number; 32] };
            let name = key.name.clone();
            let created = ledger.create_key("staff", key, now);
            created.or_else(|_| ledger.revoke_key("staff", &name, now)).unwrap();
        }
    }
    None
}

#[track_caller]
fn assert_predicts(check: &Answer, answer: &Answer) {
    assert_eq!(Answer { seq: answer.seq, ..check.clone() }, *answer, "check did not predict ask");
}

fn describe(ledger: &Ledger) -> String {
    let catalogue = ledger.catalogue();
    let items: Vec<_> = catalogue.iter().map(|stock| (stock, catalogue.free(stock))).collect();
    let people: BTreeMap<_, _> = ledger.accounts().collect();
    let rest = (ledger.rules(), ledger.keys(), ledger.admits_only_listed(), ledger.wake_at());
    format!("{items:?}\n{people:?}\n{rest:?}")
}
