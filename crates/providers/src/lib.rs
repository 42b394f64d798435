//! Model providers: catalog, wire protocols and routing.
