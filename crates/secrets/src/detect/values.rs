//! What a value looks like.

use super::runs;

const SHORTEST_RANDOM: usize = 16;
const SHORTEST_DISTINCTIVE: usize = 8;
const SWITCHES: &[&str] = &["false", "no", "none", "null", "off", "on", "true", "undefined", "yes"];
/// The words that examples put in a secret's place, alone or joined, as in `your-api-key-here` or `mypassword`.
const FILLERS: &str = "password passwd pass pwd secret token key api access auth your my some the this here change \
    replace insert me it with todo test testing dev development local example sample dummy fake placeholder \
    username user admin root guest postgres mysql redis foo bar baz qux abc value string redacted";
/// How templates and shells enclose what they fill in.
const TEMPLATES: &[(&str, &str)] =
    &[("${", "}"), ("$(", ")"), ("{{", "}}"), ("#{", "}"), ("%(", ")s"), ("<%", "%>"), ("`", "`")];
const KEY_FILES: &[&str] = &[".crt", ".json", ".key", ".p12", ".pem", ".txt"];

/// Whether it holds a long stretch of letters and digits that no person would type.
pub fn is_random(value: &str) -> bool {
    runs(value, |byte| byte.is_ascii_alphanumeric()).any(|run| {
        let run = &value.as_bytes()[run];
        let changes = |class: fn(&u8) -> bool| run.windows(2).filter(|pair| class(&pair[0]) != class(&pair[1])).count();
        // A name in camel case changes case often too, but seldom has capitals side by side.
        let capital_pairs = || run.windows(2).filter(|pair| pair.iter().all(u8::is_ascii_uppercase)).count();
        let is_mixed_case = || changes(u8::is_ascii_uppercase) * 3 >= run.len() && capital_pairs() >= 3;
        run.len() >= SHORTEST_RANDOM && (changes(u8::is_ascii_digit) >= 3 || is_mixed_case())
    })
}

/// Whether it can be masked wherever it occurs. A password such as `postgres` stands in code too.
pub fn is_distinctive(value: &str) -> bool {
    let classes = [u8::is_ascii_lowercase, u8::is_ascii_uppercase, u8::is_ascii_digit];
    let is_word_or_number = classes.iter().any(|class| value.bytes().skip(1).all(|byte| class(&byte)));
    let shortest = if is_word_or_number { SHORTEST_RANDOM } else { SHORTEST_DISTINCTIVE };
    value.len() >= shortest && !is_placeholder(value)
}

/// Whether it stands for a secret that the reader is to fill in.
pub fn is_placeholder(value: &str) -> bool {
    let value = value.to_ascii_lowercase();
    let is_elided = ["xxxx", "...", "***", "…"].iter().any(|mark| value.ends_with(mark));
    let is_bracketed = value.starts_with(['<', '[']) && value.ends_with(['>', ']']);
    let is_addressed = value.starts_with("your") && !is_random(&value);
    let mut words = value.split(['-', '_', '.', ' ']);
    is_elided || is_bracketed || is_addressed || words.all(is_made_of_fillers)
}

fn is_made_of_fillers(mut word: &str) -> bool {
    let longest = |word: &str| FILLERS.split(' ').filter(|filler| word.starts_with(filler)).map(str::len).max();
    while let Some(length) = longest(word) {
        word = &word[length..];
    }
    word.is_empty()
}

/// Whether a program puts something else in its place: `$TOKEN`, `${TOKEN}`, `$(cat token)`, `{{ token }}`, `%s`.
pub fn is_reference(value: &str) -> bool {
    let is_variable = |name: &str| {
        let is_in = |case: fn(&u8) -> bool| name.bytes().all(|byte| case(&byte) || byte == b'_');
        name.len() == 1 || is_in(u8::is_ascii_uppercase) || is_in(u8::is_ascii_lowercase)
    };
    TEMPLATES.iter().any(|(opening, closing)| value.starts_with(opening) && value.ends_with(closing))
        || value == "%s"
        || value.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).is_some_and(is_variable)
        || value.strip_prefix(['$', '%']).is_some_and(|name| is_variable(name.trim_end_matches('%')))
}

/// Whether it is empty, a switch, or the path of the file that holds the secret.
pub fn is_ordinary(value: &str) -> bool {
    let is_path = ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start) && value[1..].contains('/'))
        || KEY_FILES.iter().any(|end| value.ends_with(end));
    value.len() < 3
        || SWITCHES.iter().any(|switch| value.eq_ignore_ascii_case(switch))
        || (is_path && !is_random(value) && !value.contains(['+', '=']))
}
