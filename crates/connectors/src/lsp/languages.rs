//! The languages that Tiller knows a server for.

use std::path::Path;

pub struct Language {
    pub name: &'static str,
    /// The first that is installed is used.
    pub servers: &'static [&'static str],
    /// The file extensions, each with the protocol's id for its language.
    extensions: &'static [(&'static str, &'static str)],
}

pub const LANGUAGES: &[Language] = &[
    Language { name: "rust", servers: &["rust-analyzer"], extensions: &[("rs", "rust")] },
    Language {
        name: "typescript",
        servers: &["typescript-language-server --stdio"],
        extensions: &[
            ("ts", "typescript"),
            ("mts", "typescript"),
            ("cts", "typescript"),
            ("tsx", "typescriptreact"),
            ("js", "javascript"),
            ("mjs", "javascript"),
            ("cjs", "javascript"),
            ("jsx", "javascriptreact"),
        ],
    },
    Language {
        name: "python",
        servers: &["pyright-langserver --stdio", "basedpyright-langserver --stdio", "pylsp"],
        extensions: &[("py", "python"), ("pyi", "python")],
    },
    Language { name: "go", servers: &["gopls"], extensions: &[("go", "go")] },
];

impl Language {
    /// A file's language, and the protocol's id for it.
    pub fn of(path: &Path) -> Option<(&'static Self, &'static str)> {
        let extension = path.extension()?;
        LANGUAGES.iter().find_map(|language| {
            let (_, id) = language.extensions.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known))?;
            Some((language, *id))
        })
    }
}
