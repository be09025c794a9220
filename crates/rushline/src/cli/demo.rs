use std::net::{SocketAddr, TcpListener};

use rushline_ledger::{Ledger, Role};

use super::{
    Context,
    context::{BY, say},
};
use crate::{
    config::Config,
    demo,
    desk::new_key,
    journal::{Driver, IfAbsent, Location},
    server::{Server, Signals},
};

pub fn run(context: &Context) -> anyhow::Result<()> {
    let (usual, folder) = (context.config()?, tempfile::tempdir()?);
    let config = Config {
        listen: or_any_port(usual.listen),
        private_listen: or_any_port(usual.private_listen),
        ..Config::scratch(Location::File(folder.path().join("demo.db")))
    };
    let (term, (key, secret)) = (demo::term(), new_key("demo", Role::Operator));
    Driver::<Ledger>::open(config.store.open(IfAbsent::Create)?)?.write(|ledger, now| {
        ledger.edit(BY, &term, now)?;
        ledger.create_key(key.clone(), now)
    })??;

    tokio::runtime::Runtime::new()?.block_on(async {
        let mut signals = Signals::take()?;
        let server = Server::start(&config).await?;
        let (url, private) = (format!("http://{}", server.public), server.private);
        let console = server.console.link();
        let (curl, person) = (format!("curl -H \"Authorization: Bearer {secret}\""), demo::student(1));
        say!(
            "A made-up term is open, with {} sections and {} students. Ctrl-C ends it and deletes it.\n\n\
             Serving on {url}\nPrivate on http://{private}\nConsole at {console}\nKey: {secret}\n\n\
             Find a course, apply for it, ask for a second section of it, and see the result:\n\n  \
             {curl} '{url}/v1/items?q=pottery&limit=2'\n  \
             {curl} {url}/v1/people/{person}/apply -d '{{\"items\": [\"ART102-A\"]}}'\n  \
             {curl} {url}/v1/people/{person}/apply -d '{{\"items\": [\"ART102-B\"]}}'\n  \
             {curl} {url}/v1/people/{person}\n\n\
             Rehearse a rush of 20,000 people on a copy of it:\n\n  \
             RUSHLINE_STORE={} {} rehearse --people 20000 --report rush.html\n",
            term.items.len(),
            demo::STUDENTS,
            config.store,
            std::env::current_exe()?.display(),
        )?;
        signals.stop_requested().await;
        server.stop().await;
        Ok(())
    })
}

/// A first try should not fail because something else has port 8080.
fn or_any_port(address: SocketAddr) -> SocketAddr {
    if TcpListener::bind(address).is_ok() { address } else { SocketAddr::new(address.ip(), 0) }
}
