mod rush;
mod term;

use std::net::{SocketAddr, TcpListener};

use rushline_journal::{Driver, IfAbsent, Location};
use rushline_ledger::{Ledger, Role};

use self::{rush::HOURS, term::STUDENTS};
use super::{
    Context,
    context::{BY, say},
    rehearse::{Students, Visitor},
};
use crate::{
    config::Config,
    net::Remote,
    server::{Server, Signals},
    service::{Signer, link_path, new_key},
};

const ROOM: &str = "name = 'Spring registration'\ncapacity = 80\nidle = '1h'";

pub fn run(context: &Context) -> anyhow::Result<()> {
    let (usual, folder) = (context.config()?, tempfile::tempdir()?);
    let config = Config {
        listen: or_any_port(usual.listen),
        private_listen: or_any_port(usual.private_listen),
        room: Some(toml::from_str(ROOM)?),
        ..Config::scratch(Location::File(folder.path().join("demo.db")))
    };
    let (term, (key, secret)) = (term::term(), new_key("demo", Role::Operator));
    let store = config.store.open(IfAbsent::Create)?;
    let (signer, mut driver) = (Signer::of(&*store)?, Driver::<Ledger>::open(store)?);
    driver.write(|ledger, now| {
        ledger.edit(BY, &term, now)?;
        term::give_first_seats(ledger, now);
        ledger.create_key(BY, key.clone(), now)
    })??;
    let link = |number| link_path(&signer, driver.machine(), &term::student(number));
    let (own, second, links) = (link(1), link(2), (1..=STUDENTS).map(link).collect());
    let students = Students { links, demand: term::demand(driver.machine()) };
    drop(driver);

    tokio::runtime::Runtime::new()?.block_on(async {
        let mut signals = Signals::take()?;
        let server = Server::start(&config).await?;
        let (url, private) = (format!("http://{}", server.public), server.private);
        let crowd = rush::crowd(Remote::new(&url.parse()?)?, students);
        // So that the first link that is printed does not lead to the line.
        Visitor::enter(0, &crowd).await;
        let rush = tokio::spawn(rush::run(crowd));

        let console = server.console.link();
        let (curl, person) = (format!("curl -H \"Authorization: Bearer {secret}\""), term::student(1));
        say!(
            "A made-up term is open, with {} sections and {STUDENTS} students, who come in waves for\n\
             {HOURS} hours. Ctrl-C ends it and deletes it.\n\n\
             Serving on {url}\nPrivate on http://{private}\nConsole at {console}\nKey: {secret}\n\n\
             Watch the rush in the console, and choose courses as a student:\n\n  {url}{own}\n\n\
             To see the line, pause the waiting room in the console, and come as another student:\n\n  \
             {url}{second}\n\n\
             Find a course, apply for it, ask for a second section of it, and see the result:\n\n  \
             {curl} '{url}/v1/items?q=pottery&limit=2'\n  \
             {curl} {url}/v1/people/{person}/apply -d '{{\"items\": [\"ART102-A\"]}}'\n  \
             {curl} {url}/v1/people/{person}/apply -d '{{\"items\": [\"ART102-B\"]}}'\n  \
             {curl} {url}/v1/people/{person}\n\n\
             Rehearse a rush of 20,000 people on a copy of it:\n\n  \
             RUSHLINE_STORE={} {} rehearse --people 20000 --report rush.html\n",
            term.items.len(),
            config.store,
            std::env::current_exe()?.display(),
        )?;
        signals.stop_requested().await;
        rush.abort();
        server.stop().await;
        Ok(())
    })
}

/// A first try should not fail because something else has port 8080.
fn or_any_port(address: SocketAddr) -> SocketAddr {
    if TcpListener::bind(address).is_ok() {
        return address;
    }
    // Links that skip the line are made from the configured address, so it needs a real port.
    TcpListener::bind((address.ip(), 0)).and_then(|free| free.local_addr()).unwrap_or(address)
}
