use super::{Context, context::say};
use crate::server::{Server, Signals};

pub fn run(context: &Context) -> anyhow::Result<()> {
    let config = context.config()?;
    tokio::runtime::Runtime::new()?.block_on(async {
        let mut signals = Signals::take()?;
        let server = Server::start(&config).await?;
        // Serving goes on even if nobody reads this.
        drop(say!("Serving on http://{}\nPrivate on http://{}", server.public, server.private));
        signals.stop_requested().await;
        server.stop().await;
        Ok(())
    })
}
