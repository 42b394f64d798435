//! Everything Tiller keeps: the log, its projections, blobs and settings.
