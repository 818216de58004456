//! The hive's log as a stream that outlives any one node.

use std::time::Duration;

use credence_protocol::api::Entry;
use eventsource_stream::Eventsource;
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt};
use tokio::time::{Instant, sleep, timeout};

use crate::client::Client;
use crate::error::Error;
use crate::node::{Fault, send};
use crate::time::RETRY_FOR;

/// A stalled node and an idle hive look alike, so after this much silence the next node is asked.
const SILENCE: Duration = Duration::from_secs(5);
/// Before the next node is tried, so that an outage is not met with a flood of connections.
const RECONNECT: Duration = Duration::from_millis(200);

struct Cursor {
    client: Client,
    after: Option<u64>,
    source: Option<(usize, BoxStream<'static, Result<Entry, Fault>>)>,
    connected_once: bool,
}

impl Client {
    /// The entries that this actor may see after the index `after`, or from the start, with no repeat and, from honest
    /// nodes, no gap. Entries carry no proof. Once connected it waits out outages, and ends only after an error.
    pub fn events(&self, after: Option<u64>) -> impl Stream<Item = Result<Entry, Error>> + use<> {
        let cursor = Cursor { client: self.clone(), after, source: None, connected_once: false };
        stream::try_unfold(cursor, |mut cursor| async move { Ok(Some((cursor.next().await?, cursor))) })
    }
}

impl Cursor {
    async fn next(&mut self) -> Result<Entry, Error> {
        loop {
            let Some((node, entries)) = &mut self.source else {
                match self.connect().await {
                    Err(error) if self.connected_once && error.is_passing() => sleep(RECONNECT).await,
                    connected => connected?,
                }
                continue;
            };
            match timeout(SILENCE, entries.next()).await {
                Ok(Some(Ok(entry))) if Some(entry.index) > self.after => {
                    self.after = Some(entry.index);
                    return Ok(entry);
                }
                Ok(Some(Ok(_))) => self.client.report(*node, &Fault::unsound("it repeats an entry")),
                Ok(Some(Err(fault))) => self.client.report(*node, &fault),
                Ok(None) | Err(_) => {}
            }
            self.client.pass_over(*node);
            self.source = None;
            sleep(RECONNECT).await;
        }
    }

    async fn connect(&mut self) -> Result<(), Error> {
        let target = self.after.map_or("/v1/events".into(), |index| format!("/v1/events?after={index}"));
        let attempt = |node| send(self.client.read_request(node, &target));
        let (node, response) = self.client.on_any_node(Duration::ZERO, Instant::now() + RETRY_FOR, attempt).await?;
        let entries = response.bytes_stream().eventsource().map(|event| {
            let event = event.map_err(|error| Fault::Down(error.to_string()))?;
            credence_protocol::from_json(event.data.as_bytes()).map_err(Fault::unsound)
        });
        self.source = Some((node, entries.boxed()));
        self.connected_once = true;
        Ok(())
    }
}
