// @ts-check

/** What the server needs in order to judge the display. */
export function displayReport() {
  return {
    dynamic_range: matchMedia("(dynamic-range: high)").matches,
    video_dynamic_range: matchMedia("(video-dynamic-range: high)").matches,
    width: screen.width,
    height: screen.height,
    pixel_ratio: devicePixelRatio,
    user_agent: navigator.userAgent.slice(0, 400),
    touch: navigator.maxTouchPoints > 1,
  };
}

export function displayIsStillHdr() {
  const report = displayReport();
  return report.dynamic_range || report.video_dynamic_range;
}
