//! The macros that read the catalog in `locales/` at compile time. Use them through `tiller_protocol`.
//!
//! They check and embed messages. They format nothing: `tiller_protocol::Text` does that.

mod catalog;

use std::collections::BTreeSet;

use proc_macro::TokenStream;
use proc_macro2::Span;
use quote::quote;
use syn::{
    Expr, Ident, LitStr, Token,
    parse::{Parse, ParseStream},
    parse_macro_input, parse_quote,
};

use crate::catalog::{Catalog, entries, variables};

/// Makes a `Text` from a message of the catalog: `text!("no-such-board", name = board.name)`, or `name` alone for a
/// variable of that name. Values are borrowed, as in `format!`.
///
/// It does not compile unless the message is there in English and in Chinese, with exactly these arguments.
#[proc_macro]
pub fn text(input: TokenStream) -> TokenStream {
    let call = parse_macro_input!(input as Call);
    expand_text(&call).unwrap_or_else(|problem| compile_error(call.id.span(), problem))
}

/// Every message of one language but the window's own, as `&[(id, Fluent source)]` in the order of the ids.
#[proc_macro]
pub fn translations(input: TokenStream) -> TokenStream {
    let language = parse_macro_input!(input as LitStr);
    expand_translations(&language.value()).unwrap_or_else(|problem| compile_error(language.span(), problem))
}

struct Call {
    id: LitStr,
    arguments: Vec<(Ident, Expr)>,
}

impl Parse for Call {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let id = input.parse()?;
        let mut arguments = Vec::new();
        while !input.is_empty() {
            input.parse::<Token![,]>()?;
            if input.is_empty() {
                break;
            }
            let name: Ident = input.parse()?;
            let has_value = input.parse::<Option<Token![=]>>()?.is_some();
            let value = if has_value { input.parse()? } else { parse_quote!(#name) };
            arguments.push((name, value));
        }
        Ok(Self { id, arguments })
    }
}

fn expand_text(call: &Call) -> Result<TokenStream, String> {
    let id = call.id.value();
    let names: Vec<_> = call.arguments.iter().map(|(name, _)| name.to_string()).collect();
    let given: BTreeSet<_> = names.iter().map(String::as_str).collect();
    let catalog = Catalog::of_this_crate()?;
    let english = catalog.find("en", &id)?;
    let chinese = catalog.find("zh", &id)?;
    for message in [&english, &chinese] {
        let wanted = variables(&message.source).map_err(|problem| format!("`{id}` in {}: {problem}", message.file))?;
        if wanted != given {
            return Err(format!("`{id}` in {} takes {wanted:?}, but is given {given:?}", message.file));
        }
    }
    let tracking = track(&[english.file, chinese.file]);
    let source = english.source;
    let values = call.arguments.iter().map(|(_, value)| value);
    Ok(quote!({
        #tracking
        #[allow(unused_imports)]
        use ::tiller_protocol::text::argument::ByDisplay as _;
        let arguments = [#((#names, ::tiller_protocol::text::argument::Given(&(#values)).argument())),*];
        ::tiller_protocol::Text::from_catalog(#id, #source, arguments)
    })
    .into())
}

fn expand_translations(language: &str) -> Result<TokenStream, String> {
    let files = Catalog::of_this_crate()?.files(language)?;
    let contents = files.iter().map(|file| catalog::read(file)).collect::<Result<Vec<_>, _>>()?;
    let mut messages: Vec<_> = contents.iter().flat_map(|content| entries(content)).collect();
    messages.sort();
    let pairs = messages.iter().map(|(id, source)| quote!((#id, #source)));
    let tracking = track(&files);
    Ok(quote!({ #tracking &[#(#pairs),*] }).into())
}

/// Cargo builds a crate again when a file that it includes has changed.
fn track(files: &[String]) -> proc_macro2::TokenStream {
    quote!(#(const _: &str = include_str!(#files);)*)
}

fn compile_error(span: Span, problem: String) -> TokenStream {
    syn::Error::new(span, problem).into_compile_error().into()
}
