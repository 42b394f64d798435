/// Hands freed memory back to the system. glibc keeps what lies between live blocks; other allocators do not.
#[allow(unsafe_code)]
pub fn release_memory() {
    // SAFETY: neither has preconditions, and both take the allocator's own locks.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        // Left alone, this threshold rises with each large block, and the ends of the threads' heaps stay.
        libc::mallopt(libc::M_TRIM_THRESHOLD, 256 << 10);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
        libc::malloc_trim(0);
    }
}
