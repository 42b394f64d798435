//! What a JSON Schema says of one value, with its references and unions resolved.
//!
//! Schemas come from any server, so they may be recursive or make no sense. What is not understood allows anything.

use serde_json::Value;

/// How many schemas are followed for one value. A reference may lead back to itself.
const MOST_VISITS: usize = 64;
/// With any of these, a schema may take more than its own `properties` list.
const EXTENSIONS: &[&str] =
    &["$ref", "allOf", "anyOf", "dependentSchemas", "if", "oneOf", "patternProperties", "unevaluatedProperties"];

/// The forms that a value may take.
pub(super) struct Shape<'a> {
    pub forms: Vec<Form<'a>>,
}

/// One alternative of a union: schemas that all apply.
pub(super) struct Form<'a> {
    root: &'a Value,
    parts: Vec<&'a Value>,
}

impl<'a> Shape<'a> {
    pub fn of(root: &'a Value) -> Self {
        Self::within(root, root)
    }

    fn within(root: &'a Value, schema: &'a Value) -> Self {
        let mut forms = Vec::new();
        let mut pending = vec![schema];
        for _ in 0..MOST_VISITS {
            let Some(schema) = pending.pop() else { return Self { forms } };
            let form = Form::new(root, schema);
            let union = form.get("anyOf").or(form.get("oneOf")).and_then(Value::as_array);
            match union.filter(|union| !union.is_empty() && form.types().is_empty()) {
                Some(union) => pending.extend(union.iter().rev()),
                None => forms.push(form),
            }
        }
        Self { forms: vec![Form { root, parts: Vec::new() }] }
    }

    pub fn allows(&self, value: &Value) -> bool {
        self.forms.iter().any(|form| form.allows(value))
    }

    /// The form by which a value's insides are read, if only one can be meant.
    pub fn form_of(&self, value: &Value) -> Option<&Form<'a>> {
        let mut fitting = self.forms.iter().filter(|form| form.allows(value));
        fitting.next().filter(|_| fitting.next().is_none())
    }

    /// The same for a tool's arguments.
    pub fn object_form(&self) -> Option<&Form<'a>> {
        self.form_of(&Value::Object(serde_json::Map::new()))
    }
}

impl<'a> Form<'a> {
    fn new(root: &'a Value, schema: &'a Value) -> Self {
        let mut parts = Vec::new();
        let mut pending = vec![schema];
        while let Some(part) = pending.pop().filter(|_| parts.len() < MOST_VISITS) {
            parts.push(part);
            pending.extend(part["allOf"].as_array().into_iter().flatten().rev());
            pending.extend(part["$ref"].as_str().and_then(|target| root.pointer(target.strip_prefix('#')?)));
        }
        Self { root, parts }
    }

    fn get(&self, keyword: &str) -> Option<&'a Value> {
        self.parts.iter().find_map(|part| part.get(keyword))
    }

    /// Empty where any type will do.
    pub fn types(&self) -> Vec<&'a str> {
        match self.get("type") {
            Some(Value::String(name)) => vec![name.as_str()],
            Some(Value::Array(names)) => names.iter().filter_map(Value::as_str).collect(),
            _ if self.get("properties").is_some() => vec!["object"],
            _ => Vec::new(),
        }
    }

    /// The only values that it takes, if it lists them.
    pub fn choices(&self) -> Option<&'a [Value]> {
        let listed = self.get("enum").and_then(Value::as_array).map(Vec::as_slice);
        listed.or(self.get("const").map(std::slice::from_ref)).filter(|choices| !choices.is_empty())
    }

    /// Looks at the value's type, and not inside it.
    pub fn allows(&self, value: &Value) -> bool {
        if value.is_null() && self.get("nullable") == Some(&Value::Bool(true)) {
            return true;
        }
        let is_of_type = |name: &&str| match *name {
            "null" => value.is_null(),
            "boolean" => value.is_boolean(),
            "integer" => value.is_i64() || value.is_u64(),
            "number" => value.is_number(),
            "string" => value.is_string(),
            "array" => value.is_array(),
            "object" => value.is_object(),
            _ => true,
        };
        let is_value = |choice: &Value| choice == value || (choice.is_f64() && choice.as_f64() == value.as_f64());
        let types = self.types();
        (types.is_empty() || types.iter().any(is_of_type)) && self.choices().is_none_or(|all| all.iter().any(is_value))
    }

    /// A tuple's items differ, so nothing is known of them.
    pub fn items(&self) -> Shape<'a> {
        let items = self.get("items").filter(|_| self.get("prefixItems").is_none());
        Shape::within(self.root, items.unwrap_or(&Value::Null))
    }

    pub fn names(&self) -> Vec<&'a str> {
        let lists = self.parts.iter().filter_map(|part| part["properties"].as_object());
        lists.flat_map(|properties| properties.keys().map(String::as_str)).collect()
    }

    pub fn property(&self, name: &str) -> Option<Shape<'a>> {
        let schema = self.parts.iter().find_map(|part| part["properties"].get(name))?;
        Some(Shape::within(self.root, schema))
    }

    /// Some generators list a property that has a default too, since it is always there once it is read.
    pub fn required(&self) -> Vec<&'a str> {
        let lists = self.parts.iter().filter_map(|part| part["required"].as_array());
        let has_default = |name: &str| self.parts.iter().any(|part| part["properties"][name].get("default").is_some());
        lists.flatten().filter_map(Value::as_str).filter(|name| !has_default(name)).collect()
    }

    /// Whether it takes no property but those that it names.
    pub fn is_closed(&self) -> bool {
        self.get("properties").is_some()
            && self.get("additionalProperties").is_none_or(|more| more == false)
            && EXTENSIONS.iter().all(|keyword| self.get(keyword).is_none())
    }
}
