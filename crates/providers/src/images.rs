//! Makes images small enough for every provider.

use std::io::Cursor;

use base64::{Engine, prelude::BASE64_STANDARD};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, Limits, metadata::Orientation};
use tiller_protocol::{Error, Image, Result, text};
use tiller_store::Blobs;

/// Anthropic's limit once a request holds many images, and the tightest of any provider.
const LONGEST_SIDE: u32 = 2000;
/// Under 5 MB as base 64.
const MOST_BYTES: usize = 3_700_000;
const LARGEST_FILE: usize = 64 << 20;
const LARGEST_DECODED: u64 = 512 << 20;

/// Checks an image, scales it down if need be, and stores it. This can take a second.
pub fn admit_image(blobs: &Blobs, bytes: &[u8]) -> Result<Image> {
    let Fitted { bytes, format, width, height } = fit(bytes)?;
    Ok(Image { hash: blobs.write(&bytes)?, media_type: format.to_mime_type().into(), width, height })
}

/// An image as it goes into a request.
pub(crate) struct Inline {
    pub media_type: String,
    pub base64: String,
}

impl Inline {
    pub fn load(blobs: &Blobs, image: &Image) -> Result<Self> {
        let mut bytes = blobs.read(&image.hash)?;
        let mut media_type = image.media_type.clone();
        if !fits(&bytes, image.width, image.height) {
            let fitted = fit(&bytes)?;
            bytes = fitted.bytes;
            media_type = fitted.format.to_mime_type().into();
        }
        Ok(Self { media_type, base64: BASE64_STANDARD.encode(bytes) })
    }

    pub fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}

struct Fitted {
    bytes: Vec<u8>,
    format: ImageFormat,
    width: u32,
    height: u32,
}

fn fits(bytes: &[u8], width: u32, height: u32) -> bool {
    bytes.len() <= MOST_BYTES && width.max(height) <= LONGEST_SIDE
}

fn fit(bytes: &[u8]) -> Result<Fitted> {
    if bytes.len() > LARGEST_FILE {
        let limit = LARGEST_FILE >> 20;
        return Err(Error::bad_input(text!("image-too-large", limit)));
    }
    convert(bytes).map_err(|cause| Error::bad_input(text!("image-unreadable", cause)))
}

fn convert(bytes: &[u8]) -> ImageResult<Fitted> {
    let format = image::guess_format(bytes)?;
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    let mut limits = Limits::default();
    limits.max_alloc = Some(LARGEST_DECODED);
    limits.reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;

    // Only PNG and JPEG are read everywhere, and providers ignore a photo's orientation.
    let portable = matches!(format, ImageFormat::Png | ImageFormat::Jpeg);
    let width = image.width();
    let height = image.height();
    if portable && orientation == Orientation::NoTransforms && fits(bytes, width, height) {
        return Ok(Fitted { bytes: bytes.into(), format, width, height });
    }
    image.apply_orientation(orientation);
    let mut format = if format == ImageFormat::Jpeg { format } else { ImageFormat::Png };
    let mut side = LONGEST_SIDE;
    loop {
        if image.width().max(image.height()) > side {
            image = image.thumbnail(side, side);
        }
        let mut bytes = Vec::new();
        image.write_to(Cursor::new(&mut bytes), format)?;
        if bytes.len() <= MOST_BYTES {
            return Ok(Fitted { bytes, format, width: image.width(), height: image.height() });
        }
        if format == ImageFormat::Jpeg {
            side = side * 3 / 4;
        }
        image = image.into_rgb8().into();
        format = ImageFormat::Jpeg;
    }
}
