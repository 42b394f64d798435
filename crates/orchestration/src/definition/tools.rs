//! The names by which files refer to tools.

use tiller_protocol::spelling;

/// Every tool that a call can name, apart from those of [`FAMILIES`].
const TOOLS: &str = "agent ask browser check checklist delegate delete edit edit_draft external_agent \
                     external_permission glob grep job knowledge lsp module read remember shell team tool_call \
                     tool_define tool_search tool_undefine web_fetch web_search workflow write";
/// How the names of connectors' tools and of scripts start.
const FAMILIES: [&str; 2] = ["mcp__", "dyn__"];

/// Whether a name, which may end in `*`, can stand for any tool.
pub fn is_tool(name: &str) -> bool {
    let (start, is_open) = name.strip_suffix('*').map_or((name, false), |start| (start, true));
    let covers = |known: &str| known == start || (is_open && known.starts_with(start));
    is_plain(start) && (TOOLS.split(' ').chain(FAMILIES).any(covers) || FAMILIES.iter().any(|it| start.starts_with(it)))
}

/// The tool that was likely meant by a name which is none.
pub fn likely_tool(name: &str) -> Option<String> {
    let misspelt = || spelling::misspelt(name, &Vec::from_iter(TOOLS.split(' ').chain(["bash", "exec"])));
    Some(tool_name(name)).filter(|ours| is_tool(ours)).or_else(|| misspelt().map(tool_name))
}

/// Fails on a misspelt name, which would deny nothing. One that is near no tool is taken for another product's.
pub(super) fn check_denied(names: &[String]) -> Result<(), String> {
    for name in names.iter().filter(|name| !is_tool(name)) {
        if let Some(likely) = likely_tool(name) {
            return Err(format!("has `{name}`, which is no tool; `{likely}` is likely meant"));
        }
        if !is_plain(name.trim_end_matches('*')) {
            return Err(format!("has `{name}`, but a tool's name has only ASCII letters, digits, `-` and `_`"));
        }
    }
    Ok(())
}

fn is_plain(name: &str) -> bool {
    name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it))
}

/// Tiller's name for a tool that another product calls something else.
pub(super) fn tool_name(name: &str) -> String {
    let lower = name.to_lowercase();
    let ours = match lower.as_str() {
        "bash" | "exec" => "shell",
        "bashoutput" | "killshell" => "job",
        "multiedit" => "edit",
        "ls" => "glob",
        "todo" | "todowrite" => "checklist",
        "askuserquestion" => "ask",
        "skill" => "knowledge",
        "webfetch" => "web_fetch",
        "websearch" => "web_search",
        "task" | "agent" => "delegate",
        _ if lower.starts_with("mcp__") => name,
        _ => &lower,
    };
    ours.into()
}
