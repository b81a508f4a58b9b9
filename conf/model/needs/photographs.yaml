data:
  preparation: photo
