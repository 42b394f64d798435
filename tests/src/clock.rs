//! The wall clock as triggers see it.

use jiff::Timestamp;

use crate::App;

impl App {
    pub fn clock(self, time: &str) -> Self {
        self.set_clock(time.parse().expect("an RFC 3339 time"));
        let file = self.outside().join("clock").display().to_string();
        self.env("TILLER_CLOCK_FILE", &file)
    }

    pub fn set_clock(&self, time: Timestamp) {
        self.write("../outside/clock.new", time.to_string());
        tiller_io::rename(self.outside().join("clock.new"), self.outside().join("clock")).expect("a set clock");
    }
}
