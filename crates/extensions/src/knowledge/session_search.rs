//! Searches what was said in all sessions, with the same kind of index as a library's.

use tiller_io::blocking;
use tiller_knowledge::index::{ANY, Doc, Index, Query, Stored, key};
use tiller_protocol::{Event, Result, Session, SessionHit, SessionQuery};
use tiller_secrets::{Masker, cut};
use tiller_sessions::messages::spoken;

use super::Knowledge;

const MOST_HITS: usize = 20;
const LONGEST_TEXT: usize = 512 << 10;

impl Knowledge {
    pub(super) async fn search_sessions(&self, text: String) -> Result<Vec<SessionHit>> {
        let store = self.sessions.store().clone();
        let sessions = store.sessions(SessionQuery::all()).await?;
        let masker = self.sessions.engine().masker().await;
        let index = self.session_index.clone();
        let cache = self.index_folder();
        let runtime = tokio::runtime::Handle::current();
        blocking(move || {
            let by_key = sessions.iter().map(|session| (key(session.id.as_str()), (session, session.last_seq.into())));
            let by_key = by_key.collect();
            let mut index = index.lock();
            let index = index.get_or_insert_with(|| Index::open(&cache, "sessions"));
            index.sync(&by_key, None, |session, stamp| {
                let events = runtime.block_on(store.events_after(&session.id, 0)).ok()?;
                Some(document(session, &events, stamp, &masker))
            });
            let mut query = Query::new(&text);
            let ranked = query.search(&[index], ANY, MOST_HITS);
            let hit = |Stored { record, body }: Stored| {
                let (session, _) = by_key.get(&key(&record))?;
                Some(SessionHit {
                    session: session.id.clone(),
                    title: masker.mask(&session.title).into_owned(),
                    workspace: session.workspace.clone(),
                    // More secrets may be known now than when it was indexed.
                    snippet: query.snippet(&masker.mask(&body)),
                })
            };
            Ok(ranked.into_iter().filter_map(|ranked| hit(ranked.stored)).collect())
        })
        .await
    }
}

fn document(session: &Session, events: &[Event], stamp: u64, masker: &Masker) -> Doc {
    let mut body: String = events.iter().filter_map(spoken).map(|(_, text)| text + "\n").collect();
    masker.mask_in_place(&mut body);
    body.truncate(cut::head(&body, LONGEST_TEXT).len());
    Doc {
        stamp,
        class: 1,
        title: masker.mask(&session.title).into_owned(),
        summary: String::new(),
        tags: String::new(),
        stored: Stored { record: session.id.to_string(), body },
    }
}
