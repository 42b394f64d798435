//! A screen and a message bus of the test's own, for `tiller-desktop`.

use tokio::process::Command;

use crate::{App, Running, binary, eventually};

/// It starts no service by itself, so nothing can reach a person's screen.
const BUS: &str = "<busconfig><type>session</type><listen>unix:tmpdir=/tmp</listen>
    <policy context='default'><allow send_destination='*'/><allow receive_sender='*'/><allow own='*'/></policy>
    </busconfig>";

impl App {
    /// The bus ends when its process is dropped.
    pub async fn with_bus(self) -> (Self, Running) {
        self.write("../user/bus.conf", BUS);
        let config = format!("--config-file={}/bus.conf", self.user_home().display());
        let mut bus = Running::start(self.program("dbus-daemon").args([&config, "--nofork", "--print-address"]));
        (self.env("DBUS_SESSION_BUS_ADDRESS", &bus.line().await.expect("the bus's address")), bus)
    }

    /// With a bus. Both end when their processes are dropped.
    pub async fn with_display(self) -> (Self, [Running; 2]) {
        let arguments = ["-displayfd", "1", "-screen", "0", "1440x900x24", "-nolisten", "tcp", "-noreset"];
        let mut screen = Running::start(self.program("Xvfb").args(arguments));
        let display = format!(":{}", screen.line().await.expect("the display's number"));
        let (app, bus) = self.env("DISPLAY", &display).env("NO_AT_BRIDGE", "1").with_bus().await;
        (app, [screen, bus])
    }

    pub fn desktop(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(binary("tiller-desktop"));
        command.args(arguments);
        command
    }

    /// The id of the visible window with this title.
    pub fn window(&self, title: &str) -> Option<String> {
        self.sh(&format!("xdotool search --onlyvisible --name '^{title}$' || true")).lines().next().map(Into::into)
    }

    pub async fn await_window(&self, title: &str) -> String {
        let mut found = None;
        eventually(&format!("a window `{title}` is shown"), async || {
            found = self.window(title);
            found.is_some()
        })
        .await;
        found.unwrap_or_default()
    }
}
