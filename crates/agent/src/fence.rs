//! Models like to wrap an answer in a code fence, whatever they are told.

/// A model's answer without the fence around it, nor a line such as `Here it is:` before that. An answer that only
/// holds a fenced block, as a commit message or an agent's file may, stays whole.
pub fn unfenced(answer: &str) -> &str {
    let answer = answer.trim();
    let fenced = match answer.split_once('\n') {
        Some((preamble, rest)) if preamble.trim_end().ends_with([':', '：']) => rest.trim_start(),
        _ => answer,
    };
    let opened = fenced.trim_start_matches('`');
    let fence = &fenced[..fenced.len() - opened.len()];
    if fence.len() < 3 {
        return answer;
    }
    let inner = opened.rfind(fence).map_or(opened, |end| &opened[..end]);
    let after_language = inner.trim_start_matches(|letter: char| letter.is_ascii_alphanumeric());
    let names_language = after_language.starts_with(['\n', '\r', '{', '[']);
    if names_language { after_language.trim() } else { inner.trim() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fence_around_the_answer_goes_and_one_within_it_stays() {
        let wrapped =
            ["```json\n[1]\n```", "```\r\n[1]\r\n```\n", "```json[1]```", "Here:\n\n```\n[1]\n```\nDone.", "```\n[1]"];
        for answer in wrapped {
            assert_eq!(unfenced(answer), "[1]", "{answer}");
        }
        let file = "---\nname: a\n---\nRun:\n```\nmake\n```";
        assert_eq!(unfenced(file), file);
        assert_eq!(unfenced(&format!("````markdown\n{file}\n````")), file);
        assert_eq!(unfenced("```Add a flag```"), "Add a flag");
    }
}
