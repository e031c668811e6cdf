//! Reading what people write and save, whatever it describes.
//!
//! Every reader keeps one rule: what a file states is used, and what it leaves open is refused with the setting that
//! settles it.

pub(crate) mod reading;
pub(crate) mod selection;
pub(crate) mod series;
pub(crate) mod source;
pub(crate) mod table;
pub(crate) mod text;
pub(crate) mod timestamps;
pub(crate) mod units;
