//! The operations and their types, as TypeScript.

use std::fmt::Write;

use specta::Types;
use specta::datatype::DataType;
use specta_typescript::{Typescript, primitives};

use crate::{Error, OPERATIONS, Result, Signal};

/// An operation, with its types written in TypeScript.
#[derive(serde::Serialize)]
pub struct Signature {
    pub name: &'static str,
    pub summary: &'static str,
    pub input: String,
    pub output: String,
}

pub struct Api {
    pub operations: Vec<Signature>,
    /// The definition of every type that the operations and signals name.
    pub types: String,
}

impl Api {
    pub fn describe() -> Result<Self> {
        let exporter = Typescript::default();
        let mut types = Types::default().register::<Signal>().register::<Error>();
        let mut name = |define: fn(&mut Types) -> DataType| {
            let definition = define(&mut types);
            primitives::reference(&exporter, &types, &definition).map_err(Error::internal)
        };
        let operations = OPERATIONS
            .iter()
            .map(|operation| {
                let (input, output) = (name(operation.input)?, name(operation.output)?);
                Ok(Signature { name: operation.name, summary: operation.summary, input, output })
            })
            .collect::<Result<_>>()?;
        let types = exporter.export(&types, specta_serde::Format).map_err(Error::internal)?;
        Ok(Self { operations, types })
    }

    /// The contents of `ui/src/api/generated.ts`.
    pub fn client(&self) -> String {
        let mut client = format!("{}\nexport type Operations = {{\n", self.types);
        for Signature { name, summary, input, output } in &self.operations {
            let _ = writeln!(client, "\t/** {summary} */");
            let _ = writeln!(client, "\t\"{name}\": {{ input: {input}; output: {output} }},");
        }
        client + "};\n"
    }
}
