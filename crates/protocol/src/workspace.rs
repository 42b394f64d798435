use crate::wire;

wire! {
    /// A folder that agents work in. Its canonical path is its id.
    pub struct Workspace {
        pub path: String,
        pub name: String,
        /// Absent until the person has been asked.
        pub trusted: Option<bool>,
        /// The folder was moved or deleted.
        pub missing: bool,
    }

    pub struct WorkspaceRef {
        pub workspace: String,
    }

    pub struct TrustWorkspace {
        pub workspace: String,
        pub trusted: bool,
    }

    /// A file or folder with which a workspace would steer agents, once it is trusted.
    pub struct Loadable {
        pub kind: LoadableKind,
        pub path: String,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum LoadableKind {
        Instructions,
        Knowledge,
        Skills,
        Modules,
        Agents,
        Servers,
        Hooks,
    }

    #[derive(Default)]
    #[serde(default)]
    pub struct FolderQuery {
        /// Defaults to the home folder.
        pub path: Option<String>,
    }

    pub struct Folder {
        pub path: String,
        pub parent: Option<String>,
        /// The folders inside it.
        pub children: Vec<FolderEntry>,
    }

    pub struct FolderEntry {
        pub name: String,
        pub path: String,
    }

    pub struct FileQuery {
        pub workspace: String,
        pub query: String,
    }
}
