//! What a build with glibc inside it needs to run on any Linux.

#![expect(unsafe_code, reason = "no crate wraps this function of glibc's")]

use std::ffi::{c_char, c_int};

unsafe extern "C" {
    fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
}

/// Has hosts and users looked up in `/etc` and by DNS alone. Whatever else `/etc/nsswitch.conf` names is a library of
/// the machine's own glibc, which crashes a program that holds another version. Call it before any thread starts.
pub fn use_built_in_lookups() {
    for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files"), (c"group", c"files")] {
        // SAFETY: Both are C strings that live as long as the program.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}
