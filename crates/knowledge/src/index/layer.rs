//! A tantivy index, opened for scoring: on disk, or in memory for what is new.

use std::{path::Path, sync::Arc, time::Duration};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tantivy::{
    DocId, IndexBuilder, IndexSettings, IndexWriter, InvertedIndexReader, ReloadPolicy, Result, SegmentReader,
    TantivyDocument, TantivyError, Term,
    directory::{MmapDirectory, error::LockError},
    schema::{FAST, Field, INDEXED, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions, Value},
    store::{Compressor, StoreReader},
};

use super::{Class, Doc, Key, Stored, terms::terms};

/// The body, the title, and the tags with the path.
pub const TEXTS: [Field; 3] = [Field::from_field_id(0), Field::from_field_id(1), Field::from_field_id(2)];
const KEY: Field = Field::from_field_id(3);
const STAMP: Field = Field::from_field_id(4);
const CLASS: Field = Field::from_field_id(5);
const RECORD: Field = Field::from_field_id(6);
const BODY: Field = Field::from_field_id(7);
const WRITER_MEMORY: usize = 96 << 20;

#[derive(Default)]
pub struct Layer {
    pub segments: Vec<Segment>,
    pub slots: FxHashMap<Key, Slot>,
}

pub struct Segment {
    pub texts: Vec<Text>,
    pub keys: Vec<Key>,
    /// 0 for a document that is deleted or replaced.
    pub classes: Vec<Class>,
    store: StoreReader,
}

pub struct Text {
    pub postings: Arc<InvertedIndexReader>,
    /// Each document's length, in tantivy's one byte.
    pub lengths: Vec<u8>,
}

#[derive(Clone, Copy)]
pub struct Slot {
    segment: usize,
    doc: DocId,
    pub stamp: u64,
}

impl Layer {
    pub fn open(folder: &Path) -> Result<Self> {
        Self::read(&builder().open_or_create(MmapDirectory::open(folder)?)?)
    }

    /// Builds a layer with no thread and no file.
    pub fn in_memory<'a>(docs: impl Iterator<Item = &'a TantivyDocument>) -> Result<Self> {
        let mut writer = builder().single_segment_index_writer(tantivy::directory::RamDirectory::create(), 1 << 20)?;
        docs.cloned().try_for_each(|doc| writer.add_document(doc))?;
        Self::read(&writer.finalize()?)
    }

    /// Replaces these keys by what `load` gives. `None` if another process is writing.
    pub fn write(folder: &Path, keys: &[Key], load: impl Fn(Key) -> Option<Doc> + Sync) -> Result<Option<Self>> {
        std::fs::create_dir_all(folder)?;
        let index = builder().open_or_create(MmapDirectory::open(folder)?)?;
        let mut patience = 0..10;
        let mut writer: IndexWriter = loop {
            match index.writer(WRITER_MEMORY) {
                Err(TantivyError::LockFailure(LockError::LockBusy, _)) if patience.next().is_none() => return Ok(None),
                Err(TantivyError::LockFailure(LockError::LockBusy, _)) => std::thread::sleep(Duration::from_millis(20)),
                other => break other?,
            }
        };
        let present = Self::read(&index)?;
        for key in keys.iter().filter(|key| present.slots.contains_key(key)) {
            writer.delete_term(Term::from_field_u64(KEY, *key));
        }
        // In batches, so that readers and indexers do not wake each other for every file.
        keys.par_chunks(128).try_for_each(|keys| {
            let docs = keys.iter().filter_map(|key| Some(document(*key, load(*key)?)));
            writer.run(docs.map(tantivy::indexer::UserOperation::Add).collect::<Vec<_>>()).map(drop)
        })?;
        writer.commit()?;
        writer.wait_merging_threads()?;
        Self::read(&index).map(Some)
    }

    fn read(index: &tantivy::Index) -> Result<Self> {
        let reader: tantivy::IndexReader = index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?;
        let mut layer = Self::default();
        reader.searcher().segment_readers().iter().try_for_each(|segment| layer.add(segment))?;
        Ok(layer)
    }

    fn add(&mut self, reader: &SegmentReader) -> Result<()> {
        let docs = || 0..reader.max_doc();
        let column = |name| -> Result<Vec<u64>> {
            let column = reader.fast_fields().u64(name)?;
            Ok(docs().map(|doc| column.first(doc).unwrap_or(0)).collect())
        };
        let text = |field| -> Result<Text> {
            let lengths = reader.get_fieldnorms_reader(field)?;
            let lengths = docs().map(|doc| lengths.fieldnorm_id(doc)).collect();
            Ok(Text { postings: reader.inverted_index(field)?, lengths })
        };
        let keys = column("key")?;
        let stamps = column("stamp")?;
        let segment = self.segments.len();
        let class = |(doc, class)| if reader.is_deleted(doc) { 0 } else { class as Class };
        let slot = |doc: DocId| (keys[doc as usize], Slot { segment, doc, stamp: stamps[doc as usize] });
        self.slots.extend(reader.doc_ids_alive().map(slot));
        self.segments.push(Segment {
            texts: TEXTS.into_iter().map(text).collect::<Result<_>>()?,
            classes: docs().zip(column("class")?).map(class).collect(),
            store: reader.get_store_reader(0)?,
            keys,
        });
        Ok(())
    }

    pub fn hide(&mut self, key: Key) {
        if let Some(slot) = self.slots.remove(&key) {
            self.segments[slot.segment].classes[slot.doc as usize] = 0;
        }
    }

    pub fn get(&self, key: Key, classes: Class) -> Option<Stored> {
        let slot = self.slots.get(&key)?;
        let segment = &self.segments[slot.segment];
        (segment.classes[slot.doc as usize] & classes != 0).then(|| segment.stored(slot.doc))?
    }
}

impl Segment {
    pub fn stored(&self, doc: DocId) -> Option<Stored> {
        let document: TantivyDocument = self.store.get(doc).ok()?;
        let text = |field| Some(document.get_first(field)?.as_str()?.to_owned());
        Some(Stored { record: text(RECORD)?, body: text(BODY)? })
    }
}

pub fn document(key: Key, doc: Doc) -> TantivyDocument {
    let mut document = TantivyDocument::new();
    let title = terms(&doc.title);
    let body = terms(&doc.stored.body) + &terms(&doc.summary);
    for (field, text) in TEXTS.into_iter().zip([body, title, terms(&doc.tags)]) {
        document.add_text(field, text);
    }
    document.add_u64(KEY, key);
    document.add_u64(STAMP, doc.stamp);
    document.add_u64(CLASS, doc.class.into());
    document.add_text(RECORD, doc.stored.record);
    document.add_text(BODY, doc.stored.body);
    document
}

fn builder() -> IndexBuilder {
    let indexing =
        TextFieldIndexing::default().set_tokenizer("whitespace").set_index_option(IndexRecordOption::WithFreqs);
    let mut schema = Schema::builder();
    for name in ["text", "title", "tags"] {
        schema.add_text_field(name, TextOptions::default().set_indexing_options(indexing.clone()));
    }
    schema.add_u64_field("key", INDEXED | FAST);
    schema.add_u64_field("stamp", FAST);
    schema.add_u64_field("class", FAST);
    schema.add_text_field("record", STORED);
    schema.add_text_field("body", STORED);
    // Small plain blocks make a hit cheap to fetch.
    let settings = IndexSettings {
        docstore_compression: Compressor::None,
        docstore_blocksize: 2048,
        docstore_compress_dedicated_thread: false,
        ..IndexSettings::default()
    };
    tantivy::Index::builder().schema(schema.build()).settings(settings)
}
