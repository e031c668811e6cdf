//! Reading what people write and save, whatever it describes.

mod dates;
mod numbers;
pub(crate) mod rate_heading;
pub(crate) mod table;
pub(crate) mod text;
pub(crate) mod time_series;
pub(crate) mod units;
