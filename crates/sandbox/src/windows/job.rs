//! A job object: it holds a process and all that it starts, and kills them when its handle
//! closes, as it does when Tiller dies.
#![allow(unsafe_code)]

use std::{
    io,
    os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle},
    ptr::{from_mut, from_ref, null, null_mut},
};

use windows_sys::Win32::{
    Foundation::{HANDLE, INVALID_HANDLE_VALUE},
    System::{
        IO::{CreateIoCompletionPort, GetQueuedCompletionStatus},
        JobObjects::{
            AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
            JOBOBJECT_ASSOCIATE_COMPLETION_PORT, JOBOBJECT_BASIC_ACCOUNTING_INFORMATION,
            JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JOBOBJECTINFOCLASS, JobObjectAssociateCompletionPortInformation,
            JobObjectBasicAccountingInformation, JobObjectExtendedLimitInformation, QueryInformationJobObject,
            SetInformationJobObject, TerminateJobObject,
        },
    },
};

/// What a Unix shell reports after KILL.
const KILLED: u32 = 137;
/// Windows does not promise to deliver a job's messages.
const LOOK_AGAIN_MS: u32 = 10_000;

#[link(name = "ntdll")]
unsafe extern "system" {
    fn NtResumeProcess(process: HANDLE) -> i32;
}

pub(super) struct Job {
    job: OwnedHandle,
    messages: OwnedHandle,
}

impl Job {
    pub fn new() -> io::Result<Self> {
        // SAFETY: both calls take nulls for their defaults, and give a new handle or null.
        let (job, messages) = unsafe {
            (
                own(CreateJobObjectW(null(), null()))?,
                own(CreateIoCompletionPort(INVALID_HANDLE_VALUE, null_mut(), 0, 1))?,
            )
        };
        let this = Self { job, messages };
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        this.set(JobObjectExtendedLimitInformation, &limits)?;
        let port = JOBOBJECT_ASSOCIATE_COMPLETION_PORT {
            CompletionKey: null_mut(),
            CompletionPort: this.messages.as_raw_handle(),
        };
        this.set(JobObjectAssociateCompletionPortInformation, &port)?;
        Ok(this)
    }

    /// Takes in a process, and lets it run if it was started suspended. Its handle must be open.
    pub fn adopt(&self, process: HANDLE) -> io::Result<()> {
        // SAFETY: both handles are open.
        check(unsafe { AssignProcessToJobObject(self.job.as_raw_handle(), process) })?;
        // SAFETY: as above.
        match unsafe { NtResumeProcess(process) } {
            0.. => Ok(()),
            status => Err(io::Error::other(format!("the shell could not be resumed ({status:#x})"))),
        }
    }

    /// Lets its processes go on when its handle closes.
    pub fn release(&self) -> io::Result<()> {
        self.set(JobObjectExtendedLimitInformation, &JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default())
    }

    pub fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.job.as_raw_handle(), KILLED) };
    }

    /// Waits for the last process to end, and tells whether it has.
    pub fn empties_within(&self, milliseconds: u32) -> bool {
        let mut message = 0;
        let mut key = 0;
        let mut detail = null_mut();
        while !self.is_empty() {
            // SAFETY: the handle is open, and the three places outlive the call.
            let heard = unsafe {
                GetQueuedCompletionStatus(
                    self.messages.as_raw_handle(),
                    &mut message,
                    &mut key,
                    &mut detail,
                    milliseconds,
                )
            };
            if heard == 0 {
                return false;
            }
        }
        true
    }

    pub fn wait(&self) {
        while !self.empties_within(LOOK_AGAIN_MS) {}
    }

    fn is_empty(&self) -> bool {
        let mut counts = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        let size = size_of_val(&counts) as u32;
        let class = JobObjectBasicAccountingInformation;
        // SAFETY: `counts` is the structure of that class, with its size.
        unsafe {
            QueryInformationJobObject(self.job.as_raw_handle(), class, from_mut(&mut counts).cast(), size, null_mut())
        };
        counts.ActiveProcesses == 0
    }

    fn set<T>(&self, class: JOBOBJECTINFOCLASS, value: &T) -> io::Result<()> {
        // SAFETY: it reads no more than the size given.
        check(unsafe {
            SetInformationJobObject(self.job.as_raw_handle(), class, from_ref(value).cast(), size_of::<T>() as u32)
        })
    }
}

/// # Safety
/// The handle is null, or open and nobody else's.
unsafe fn own(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() { Err(io::Error::last_os_error()) } else { Ok(unsafe { OwnedHandle::from_raw_handle(handle) }) }
}

fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
