//! Tiller's own diagnostics: a file a day in `logs/`, with no secret in it.

use std::{
    io::{self, Write},
    path::Path,
    sync::Mutex,
};

use tiller_secrets::Masker;
use tracing_appender::rolling::{RollingFileAppender, Rotation};

const KEPT_DAYS: usize = 7;

/// Tiller works without a log, so a failure here is ignored.
pub fn start(home: &Path, masker: Masker) {
    let folder = home.join("logs");
    std::fs::create_dir_all(&folder).ok();
    let rolling = RollingFileAppender::builder().rotation(Rotation::DAILY).max_log_files(KEPT_DAYS);
    let Ok(file) = rolling.filename_prefix("tiller").filename_suffix("log").build(&folder) else {
        return;
    };
    let subscriber = tracing_subscriber::fmt().with_writer(Mutex::new(Redacting { file, masker }));
    if subscriber.log_internal_errors(false).try_init().is_ok() {
        std::panic::set_hook(Box::new(move |panic| {
            tracing::error!("{panic}");
            writeln!(
                io::stderr(),
                "Tiller hit a fault of its own. Please report it, with the log in {}.",
                folder.display()
            )
            .ok();
        }));
    }
}

/// The subscriber writes each record in one piece, so no secret is split.
struct Redacting {
    file: RollingFileAppender,
    masker: Masker,
}

impl Write for Redacting {
    fn write(&mut self, record: &[u8]) -> io::Result<usize> {
        self.file.write_all(self.masker.mask(&String::from_utf8_lossy(record)).as_bytes())?;
        Ok(record.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
