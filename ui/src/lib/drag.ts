/** A press becomes a drag only once it has moved, so that a click stays a click. */
export const DRAG = { activationConstraint: { distance: 6 } };

const silent = (): undefined => undefined;

/** All that can be dragged can be moved by keyboard too, so a drag says nothing to a screen reader. */
export const SILENT_DRAG = {
  screenReaderInstructions: { draggable: "" },
  announcements: {
    onDragStart: silent,
    onDragOver: silent,
    onDragEnd: silent,
    onDragCancel: silent,
  },
};
