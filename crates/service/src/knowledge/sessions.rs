//! Searches what was said in all sessions, with the same index as the library's.

use std::sync::Arc;

use tiller_knowledge::index::{ANY, Doc, Index, Query, Stored, key};
use tiller_protocol::{Result, SessionHit, SessionQuery};
use tiller_secrets::cut;

use crate::{Service, blocking, messages::spoken};

const MOST_HITS: usize = 20;
const LONGEST_TEXT: usize = 512 << 10;

impl Service {
    pub(super) async fn search_sessions(&self, text: String) -> Result<Vec<SessionHit>> {
        let sessions = self.store().sessions(SessionQuery::all()).await?;
        let (index, cache, store) = (Arc::clone(&self.0.shelves.sessions), self.index_folder(), self.store().clone());
        let (runtime, masker) = (tokio::runtime::Handle::current(), self.engine().masker().await);
        blocking(move || {
            let wanted = sessions.iter().map(|it| (key(it.id.as_str()), (it, u64::from(it.last_seq)))).collect();
            let mut index = index.lock();
            let index = index.get_or_insert_with(|| Index::open(&cache, "sessions"));
            index.sync(&wanted, None, |session, stamp| {
                let events = runtime.block_on(store.events_after(&session.id, 0)).ok()?;
                let mut body: String = events.iter().filter_map(spoken).map(|(_, text)| text + "\n").collect();
                masker.mask_in_place(&mut body);
                body.truncate(cut::head(&body, LONGEST_TEXT).len());
                let stored = Stored { record: session.id.to_string(), body };
                Some(Doc {
                    stamp,
                    class: 1,
                    title: masker.mask(&session.title).into_owned(),
                    summary: String::new(),
                    tags: String::new(),
                    stored,
                })
            });
            let mut query = Query::new(&text);
            let ranked = query.search(&[index], ANY, MOST_HITS);
            let hit = |Stored { record, body }: Stored| {
                let (session, _) = wanted.get(&key(&record))?;
                Some(SessionHit {
                    session: session.id.clone(),
                    title: masker.mask(&session.title).into_owned(),
                    workspace: session.workspace.clone(),
                    // More secrets may be known now than when it was indexed.
                    snippet: query.snippet(&masker.mask(&body)),
                })
            };
            Ok(ranked.into_iter().filter_map(|it| hit(it.stored)).collect())
        })
        .await
    }
}
