/// Hands freed memory back to the system. glibc keeps what lies between live blocks; other allocators do not.
#[allow(unsafe_code)]
pub fn release_memory() {
    // SAFETY: it has no preconditions, and takes the allocator's own locks.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}
