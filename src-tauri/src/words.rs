//! What the shell says, in the page's languages. A phrase is a pair, so none can be missing.

use tauri::AppHandle;

pub type Phrase = [&'static str; 2];

pub const FILE: Phrase = ["File", "文件"];
pub const EDIT: Phrase = ["Edit", "编辑"];
pub const VIEW: Phrase = ["View", "视图"];
pub const HELP: Phrase = ["Help", "帮助"];
pub const SHOW: Phrase = ["Open Tiller", "打开 Tiller"];
pub const NEW_SESSION: Phrase = ["New Session", "新建会话"];
pub const OPEN_FOLDER: Phrase = ["Open Folder…", "打开文件夹…"];
pub const SETTINGS: Phrase = ["Settings", "设置"];
pub const CLOSE: Phrase = ["Close Window", "关闭窗口"];
pub const QUIT: Phrase = ["Quit Tiller", "退出 Tiller"];
pub const INBOX: Phrase = ["Inbox", "收件箱"];
pub const PALETTE: Phrase = ["Command Palette", "命令面板"];
pub const BROWSER: Phrase = ["Open in Browser", "在浏览器中打开"];
pub const SHORTCUTS: Phrase = ["Keyboard Shortcuts", "键盘快捷键"];
pub const UPDATE: Phrase = ["Check for Updates…", "检查更新…"];
pub const NOTHING_WAITS: Phrase = ["Nothing waits for you", "没有待处理的事项"];
pub const WAITING: Phrase = ["Waiting for you: {}", "待你处理：{}"];
pub const OPEN: Phrase = ["Open", "打开"];
pub const CANCEL: Phrase = ["Cancel", "取消"];
pub const CANNOT_START: Phrase = ["Tiller cannot start", "Tiller 无法启动"];
pub const AT_WORK: Phrase = ["Work is still running", "仍有任务在运行"];
pub const QUITTING_STOPS: Phrase = [
    "Quitting stops it, and no routine runs until Tiller starts again. Each session can be resumed.",
    "退出会停止这些任务，例行任务在 Tiller 再次启动前也不会运行。每个会话都可以恢复。",
];
pub const UPDATES: Phrase = ["Updates", "更新"];
pub const UP_TO_DATE: Phrase = ["This is the newest version.", "已是最新版本。"];
pub const AVAILABLE: Phrase = [
    "Tiller {} is available. Installing it restarts Tiller, which stops any running work.",
    "Tiller {} 已发布。安装后 Tiller 会重启，正在运行的任务将停止。",
];
pub const INSTALL: Phrase = ["Install and Restart", "安装并重启"];

#[derive(Clone, Copy, PartialEq)]
pub struct Language(usize);

impl Language {
    pub fn of(app: &AppHandle) -> Self {
        let tag = crate::settings(app).window.language.clone().or_else(sys_locale::get_locale);
        Self(tag.is_some_and(|tag| tag.starts_with("zh")).into())
    }

    pub fn say(self, phrase: Phrase) -> &'static str {
        phrase[self.0]
    }

    pub fn fill(self, phrase: Phrase, value: impl ToString) -> String {
        self.say(phrase).replace("{}", &value.to_string())
    }
}
