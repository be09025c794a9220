use super::{Context, context::say};
use crate::server::{Order, Server, Signals};

pub fn run(context: &Context) -> anyhow::Result<()> {
    let config = context.config()?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let mut signals = Signals::take()?;
        let mut server = Server::start(&config).await?;
        let scheme = if config.tls.is_some() { "https" } else { "http" };
        // Serving goes on even if nobody reads this.
        let (public, private, console) = (server.public, server.private, server.console.link());
        drop(say!(
            "Serving on {scheme}://{public}\nPrivate on http://{private}\nConsole at {console}"
        ));
        while signals.next().await == Order::Reload {
            match context.config().and_then(|config| server.reload(&config)) {
                Ok(()) => tracing::info!("reloaded the configuration"),
                Err(error) => {
                    tracing::error!(error = format!("{error:#}"), "keeping the old configuration");
                }
            }
        }
        server.stop().await;
        Ok(())
    })
}
