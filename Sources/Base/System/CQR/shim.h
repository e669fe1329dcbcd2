// Only declarations. Nothing is linked: both libraries are loaded when a QR code is drawn.
#include <png.h>
#include <qrencode.h>

typedef __typeof__(QRcode_encodeData) *shim_QRcode_encodeData;
typedef __typeof__(QRcode_free) *shim_QRcode_free;
typedef __typeof__(png_image_write_to_memory) *shim_png_image_write_to_memory;
