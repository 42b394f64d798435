//! One path and method of a spec, as a tool.

use std::collections::HashMap;

use reqwest::Method;
use serde_json::{Map, Value, json};
use tiller_protocol::{Text, text};

use super::{document::Document, schema::Definitions, security::Scheme, style::Style};
use crate::{
    json::{items, word},
    shorten,
};

pub(super) const BODY: &str = "body";
pub(super) const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";
const JSON: &str = "application/json";
const LONGEST_DESCRIPTION: usize = 1000;
/// The request itself sets these, so no argument may.
const OWN_HEADERS: &[&str] =
    &["accept", "authorization", "connection", "content-length", "content-type", "cookie", "host", "transfer-encoding"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Location {
    Path,
    Query,
    Header,
    Cookie,
}

impl Location {
    pub fn named(name: &str) -> Option<Self> {
        let places = [("path", Self::Path), ("query", Self::Query), ("header", Self::Header), ("cookie", Self::Cookie)];
        places.into_iter().find(|(word, _)| word.eq_ignore_ascii_case(name)).map(|(_, place)| place)
    }
}

pub(super) struct Parameter {
    /// The parameter's name among the tool's arguments, which differs only where two would clash.
    pub argument: String,
    pub name: String,
    pub place: Location,
    pub style: Style,
}

pub(super) enum Payload {
    Json(String),
    Form(HashMap<String, Style>),
    /// Holds the fields that are files.
    Multipart(Vec<String>),
    Raw(String),
}

pub struct Operation {
    pub name: String,
    pub description: String,
    pub method: Method,
    pub path: String,
    pub(super) server: Option<String>,
    pub(super) parameters: Vec<Parameter>,
    pub(super) payload: Option<Payload>,
    pub(super) security: Vec<Vec<Scheme>>,
    pub(super) properties: Map<String, Value>,
    pub(super) required: Vec<String>,
    pub(super) definitions: Vec<usize>,
}

/// An operation as its spec declares it.
pub(super) struct Declared<'a> {
    pub document: &'a Document,
    pub method: Method,
    pub path: &'a str,
    pub item: &'a Value,
    pub own: &'a Value,
}

struct Body {
    payload: Payload,
    schema: Value,
    is_required: bool,
}

impl Operation {
    pub fn only_reads(&self) -> bool {
        self.method.is_safe()
    }

    fn take(&mut self, argument: &str, schema: Value, is_required: bool) {
        self.properties.insert(argument.into(), if schema.is_object() { schema } else { json!({}) });
        self.required.extend(is_required.then(|| argument.into()));
    }
}

impl<'a> Declared<'a> {
    pub fn convert(&self, name: String, definitions: &mut Definitions) -> Result<Operation, Text> {
        if !self.own.is_object() {
            return Err(text!("not-an-object"));
        }
        let mut operation = Operation {
            name,
            description: self.description(),
            method: self.method.clone(),
            path: self.path.into(),
            server: self.server(),
            parameters: Vec::new(),
            payload: None,
            security: Scheme::ways(self.document, self.own),
            properties: Map::new(),
            required: Vec::new(),
            definitions: Vec::new(),
        };
        let declared = self.parameters()?;
        let mut uses = Vec::new();
        let mut convert = |schema: &Value, about: &Value| {
            let mut schema = definitions.convert(self.document, schema, &mut uses)?;
            if let (Some(fields), Some(text)) = (schema.as_object_mut(), about["description"].as_str()) {
                fields.insert("description".into(), text.into());
            }
            Ok(schema)
        };
        let body = match self.is_swagger() {
            true => self.swagger_body(&declared, &mut convert)?,
            false => self.request_body(&mut convert)?,
        };
        for parameter in &declared {
            let name = word(&parameter["name"]);
            let location = word(&parameter["in"]);
            let place = match Location::named(location) {
                Some(place) => place,
                None if self.is_swagger() && matches!(location, "body" | "formData") => continue,
                None => {
                    return Err(text!("parameter-location-unknown", name, location));
                }
            };
            let mut schemes = operation.security.iter().flatten();
            if schemes.any(|scheme| scheme.place == place && scheme.field.eq_ignore_ascii_case(name))
                || (place == Location::Header && OWN_HEADERS.contains(&name.to_lowercase().as_str()))
            {
                continue;
            }
            let mut argument = name.to_owned();
            while operation.properties.contains_key(&argument) || (argument == BODY && body.is_some()) {
                argument = format!("{argument}_{location}");
            }
            let content = parameter["content"].as_object().and_then(|content| content.values().next());
            let schema = convert(content.unwrap_or(parameter).get("schema").unwrap_or(parameter), parameter)?;
            operation.take(&argument, schema, place == Location::Path || parameter["required"] == true);
            let style = Style::of(parameter, matches!(place, Location::Query | Location::Cookie), self.is_swagger());
            operation.parameters.push(Parameter { argument, name: name.into(), place, style });
        }
        if let Some(Body { payload, schema, is_required }) = body {
            operation.take(BODY, schema, is_required);
            operation.payload = Some(payload);
        }
        operation.definitions = definitions.reach(uses)?;
        Ok(operation)
    }

    fn is_swagger(&self) -> bool {
        self.document.root.get("swagger").is_some()
    }

    fn description(&self) -> String {
        let said = ["summary", "description"].map(|key| word(self.own.get(key).unwrap_or(&self.item[key])).trim());
        let mut lines: Vec<_> = said.into_iter().filter(|text| !text.is_empty()).collect();
        lines.dedup();
        let text = shorten(&lines.join("\n"), LONGEST_DESCRIPTION);
        let deprecated = if self.own["deprecated"] == true { ", deprecated" } else { "" };
        format!("{text}\n({} {}{deprecated})", self.method, self.path).trim_start().into()
    }

    /// The operation's server, which may be relative to where the spec was served.
    fn server(&self) -> Option<String> {
        let root = &self.document.root;
        if self.is_swagger() {
            let base = root["basePath"].as_str().unwrap_or("/");
            let served = self.document.location.scheme();
            let Some(host) = root["host"].as_str() else { return Some(base.into()) };
            let scheme = match items(self.own.get("schemes").unwrap_or(&root["schemes"])) {
                [] if served == "http" => "http",
                listed if listed.contains(&json!("http")) && !listed.contains(&json!("https")) => "http",
                _ => "https",
            };
            return Some(format!("{scheme}://{host}{base}"));
        }
        let server = [self.own, self.item, root].into_iter().find_map(|level| level["servers"].get(0))?;
        let fill = |url: String, (name, variable): (&String, &Value)| {
            url.replace(&format!("{{{name}}}"), &super::style::text(&variable["default"]))
        };
        Some(server["variables"].as_object().into_iter().flatten().fold(word(&server["url"]).into(), fill))
    }

    /// The path's and the operation's, where the operation's win, and any that only the path's template names.
    fn parameters(&self) -> Result<Vec<Value>, Text> {
        let mut merged: Vec<Value> = Vec::new();
        for parameter in items(&self.item["parameters"]).iter().chain(items(&self.own["parameters"])) {
            let parameter = self.document.resolve(parameter)?;
            if !parameter["name"].is_string() || !parameter["in"].is_string() {
                return Err(text!("parameter-incomplete"));
            }
            merged.retain(|other| (&other["name"], &other["in"]) != (&parameter["name"], &parameter["in"]));
            merged.push(parameter.clone());
        }
        for (name, _) in self.path.split('{').skip(1).filter_map(|rest| rest.split_once('}')) {
            if !merged.iter().any(|parameter| {
                parameter["name"] == name && Location::named(word(&parameter["in"])) == Some(Location::Path)
            }) {
                merged.push(json!({"name": name, "in": "path", "type": "string"}));
            }
        }
        Ok(merged)
    }

    fn swagger_body(&self, parameters: &[Value], convert: &mut Convert) -> Result<Option<Body>, Text> {
        let consumes = items(self.own.get("consumes").unwrap_or(&self.document.root["consumes"]));
        if let Some(body) = parameters.iter().find(|parameter| parameter["in"] == "body") {
            let media_type = preferred(consumes.iter().map(word)).unwrap_or(JSON);
            let schema = convert(&body["schema"], body)?;
            // Many specs list only the form of their other operations, and mean JSON.
            let is_json = is_json(media_type) || media_type == MULTIPART;
            let media_type = if media_type == MULTIPART { JSON } else { media_type };
            let payload = if is_json { Payload::Json(concrete(media_type)) } else { other_payload(media_type) };
            return Ok(Some(Body { payload, schema, is_required: body["required"] == true }));
        }
        let fields: Vec<_> = parameters.iter().filter(|field| field["in"] == "formData").collect();
        if fields.is_empty() {
            return Ok(None);
        }
        let name = |field: &&Value| word(&field["name"]).to_owned();
        let properties = fields
            .iter()
            .map(|field| Ok((name(field), convert(field, field)?)))
            .collect::<Result<Map<_, _>, Text>>()?;
        let required: Vec<_> = fields.iter().filter(|field| field["required"] == true).map(name).collect();
        let files: Vec<_> = fields.iter().filter(|field| field["type"] == "file").map(name).collect();
        let payload = if files.is_empty()
            && preferred(consumes.iter().map(word).filter(|media_type| !is_json(media_type))) != Some(MULTIPART)
        {
            Payload::Form(fields.iter().map(|field| (name(field), Style::of(field, true, true))).collect())
        } else {
            Payload::Multipart(files)
        };
        let schema = json!({"type": "object", "properties": properties, "required": required});
        Ok(Some(Body { payload, schema, is_required: !required.is_empty() }))
    }

    fn request_body(&self, convert: &mut Convert) -> Result<Option<Body>, Text> {
        let body = self.document.resolve(&self.own["requestBody"])?;
        let media_types = body["content"].as_object().into_iter().flat_map(Map::keys);
        let Some(media_type) = preferred(media_types.map(String::as_str)) else { return Ok(None) };
        let content = &body["content"][media_type];
        let mut schema = convert(&content["schema"], body)?;
        let payload = if is_json(media_type) {
            Payload::Json(concrete(media_type))
        } else if media_type.starts_with(FORM) {
            let encodings = content["encoding"].as_object().into_iter().flatten();
            Payload::Form(encodings.map(|(name, encoding)| (name.clone(), Style::of(encoding, true, false))).collect())
        } else if media_type.starts_with("multipart/") {
            Payload::Multipart(self.files(&content["schema"], 0))
        } else {
            schema = json!({"type": "string", "description": format!("The body, as {media_type}. {BYTES}")});
            other_payload(media_type)
        };
        Ok(Some(Body { payload, schema, is_required: body["required"] == true }))
    }

    /// The properties of a form that hold files.
    fn files(&self, schema: &'a Value, depth: usize) -> Vec<String> {
        let Some(schema) = self.document.resolve(schema).ok().filter(|_| depth < 4) else { return Vec::new() };
        let own = schema["properties"].as_object().into_iter().flatten();
        let own = own.filter(|(_, field)| self.is_file(field, 0)).map(|(name, _)| name.clone());
        own.chain(forms(schema).flat_map(|form| self.files(form, depth + 1))).collect()
    }

    fn is_file(&self, schema: &Value, depth: usize) -> bool {
        self.document.resolve(schema).is_ok_and(|schema| {
            schema["format"] == "binary"
                || schema["contentMediaType"].is_string()
                || (depth < 3 && forms(schema).chain(schema.get("items")).any(|inner| self.is_file(inner, depth + 1)))
        })
    }
}

pub(super) const BYTES: &str = "Give a file as its text, or as data:TYPE;name=FILENAME;base64,DATA.";

/// Converts a schema, and gives it the description of what it belongs to.
type Convert<'a> = dyn FnMut(&Value, &Value) -> Result<Value, Text> + 'a;

fn forms(schema: &Value) -> impl Iterator<Item = &Value> {
    ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|key| items(&schema[key]))
}

fn preferred<'a>(media_types: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    media_types.min_by_key(|media_type| {
        [*media_type == JSON, is_json(media_type), media_type.starts_with(FORM), media_type.starts_with(MULTIPART)]
            .map(|is| !is)
    })
}

fn is_json(media_type: &str) -> bool {
    media_type == "*/*"
        || media_type.split(';').next().is_some_and(|essence| essence.trim().to_lowercase().ends_with("json"))
}

fn concrete(media_type: &str) -> String {
    match media_type.contains('*') {
        true if is_json(media_type) => JSON.into(),
        true => mime::APPLICATION_OCTET_STREAM.to_string(),
        false => media_type.into(),
    }
}

fn other_payload(media_type: &str) -> Payload {
    if media_type.starts_with(FORM) { Payload::Form(HashMap::new()) } else { Payload::Raw(concrete(media_type)) }
}
