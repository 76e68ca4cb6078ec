repeat: forever
passes: [dce]
